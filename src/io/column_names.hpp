// What a column's name tells about it.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "nearkin/metric.hpp"

namespace nearkin::io {

// Whether the name is one that people and programs give to an id, a row number, a label or a date,
// such as "customer_id", "PassengerId" or "Unnamed: 0". Such a column is rarely meant as a feature.
bool is_named_like_id(std::string_view name);

// Whether the name is that of a thing that rows often stand for, such as "user" or "gene".
bool is_name_of_entity(std::string_view name);

// Refuses the columns of places if their names put the longitude first.
void check_column_order(std::span<const std::string> names, Metric metric);

// The column that a word of an option means: a position from 0, negative from the end, or else one
// of `names`, of which there are `count` or none.
std::size_t find_column(const std::string& word, std::span<const std::string> names,
                        std::size_t count);

}  // namespace nearkin::io

// What a column's name tells about it.
#pragma once

#include <string_view>

namespace nearkin::io {

// Whether the name is one that people and programs give to an id, a row number, a label or a date,
// such as "customer_id", "PassengerId" or "Unnamed: 0". Such a column is rarely meant as a feature.
bool is_named_like_id(std::string_view name);

}  // namespace nearkin::io

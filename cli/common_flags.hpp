// Flags that several commands share, and the options that they stand for.
#pragma once

#include <string>

#include "command.hpp"
#include "nearkin/graph.hpp"
#include "nearkin/io.hpp"

namespace nearkin::cli {

// The positional argument that names a matrix.
Flag data_flag(const char* name);

// --format, --transpose, --skip-columns and so on.
FlagGroup reading_flags();
ReadOptions read_options(const Arguments& arguments);

Flag threads_flag();

// --backend, --device and --threads. The function sets those three fields.
FlagGroup device_flags();
Options device_options(const Arguments& arguments);

// Prints what the reader decided to standard error, unless --quiet was given.
void print_notes(const Arguments& arguments, const Dataset& dataset);

}  // namespace nearkin::cli

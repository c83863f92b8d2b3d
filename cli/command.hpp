// A subcommand is a list of flags and a function. Only parse.cpp knows the parsing library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace nearkin::cli {

struct Flag {
  // Such as "--metric" or "-o,--output". A name without a dash is a required positional argument.
  std::string names;
  // A word for each value that it takes, such as "N" or "LO HI". Empty for a switch. Only a
  // flag that takes a "LIST" may be repeated.
  std::string values;
  std::string help;
};

// The flags under one heading of the help.
struct FlagGroup {
  std::string title;
  std::vector<Flag> flags;
};

// What was typed, by each flag's first name. A malformed value throws `UsageError`.
class Arguments {
 public:
  void set(const std::string& name, std::vector<std::string> values);

  bool has(const std::string& name) const { return values_.contains(name); }
  std::optional<std::string> text(const std::string& name) const;
  // The values between commas, over every use of the flag.
  std::vector<std::string> list(const std::string& name) const;
  std::optional<std::int64_t> integer(const std::string& name, std::int64_t least,
                                      std::int64_t most = INT64_MAX) const;
  // Value number `at` of the flag. Never NaN.
  std::optional<double> real(const std::string& name, std::size_t at = 0) const;
  // A size such as "2GiB" or "500MB".
  std::optional<std::size_t> bytes(const std::string& name) const;

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<FlagGroup> groups;
  std::vector<std::string> examples;
  // Failures are exceptions: `UsageError` for status 2, any other for 1.
  std::function<void(const Arguments&)> run;
};

Command graph_command();
Command search_command();
Command cluster_command();
Command tree_command();
Command info_command();
Command convert_command();
Command devices_command();
std::vector<Command> ops_commands();

// The start of a sentence that suggests the closest of `names`, or nothing if none is close.
std::string did_you_mean(const std::string& word, const std::vector<std::string>& names);

// Runs the command that the words ask for, or prints the help or the version.
void dispatch(const std::vector<Command>& commands, int argc, const char* const* argv);

}  // namespace nearkin::cli

// From the words of the command line to a command and its arguments.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "command.hpp"
#include "nearkin/error.hpp"
#include "terminal.hpp"

namespace nearkin::cli {
namespace {

std::vector<std::string> names_of(const Flag& flag) { return CLI::detail::split(flag.names, ','); }

std::string wrapped(const std::string& text, std::size_t indent) {
  constexpr std::size_t kWidth = 100;
  std::string result;
  std::size_t column = indent;
  for (const std::string& word : CLI::detail::split(text, ' ')) {
    if (!result.empty() && column + word.size() >= kWidth) {
      result += '\n' + std::string(indent, ' ');
      column = indent;
    } else if (!result.empty()) {
      result += ' ';
      ++column;
    }
    result += word;
    column += word.size();
  }
  return result;
}

std::string help_for(const Command& command) {
  std::string usage = "Usage: nearkin " + command.name;
  std::string body;
  for (const FlagGroup& group : command.groups) {
    body += fmt::format("\n{}:\n", group.title);
    for (const Flag& flag : group.flags) {
      if (!flag.names.starts_with('-')) usage += " " + flag.names;
      const std::string left = fmt::format("{} {}", fmt::join(names_of(flag), ", "), flag.values);
      body += fmt::format("  {:<23} {}\n", left, wrapped(flag.help, 26));
    }
  }
  return fmt::format("{}\n\n{} [options]\n{}\nExamples:\n  {}\n", command.summary, usage, body,
                     fmt::join(command.examples, "\n  "));
}

std::string help_for(const std::vector<Command>& commands) {
  std::string text =
      "Exact nearest-neighbour graphs of large sparse and dense matrices.\n\n"
      "Usage: nearkin COMMAND [options]\n\nCommands:\n";
  for (const Command& command : commands) {
    text += fmt::format("  {:<10} {}\n", command.name, wrapped(command.summary, 13));
  }
  return text +
         "\nExamples:\n"
         "  nearkin graph features.svm -k 10 --metric cosine -o graph.npz\n"
         "  nearkin search corpus.npy queries.npy --indices nearest.txt\n"
         "  nearkin info features.svm\n\n"
         "`nearkin COMMAND --help` lists a command's options, and `nearkin --version` the "
         "version.\n";
}

const Command& find_command(const std::vector<Command>& commands, const std::string& name) {
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (command.name == name) return command;
    names.push_back(command.name);
  }
  throw UsageError(fmt::format("unknown command '{}'; {}choose from {}", name,
                               did_you_mean(name, names), fmt::join(names, ", ")));
}

// Nothing if the help was asked for.
std::optional<Arguments> parse(const Command& command, int argc, const char* const* argv) {
  CLI::App app;
  app.allow_extras();
  std::map<std::string, const CLI::Option*> options;
  std::vector<std::string> all_names;
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) {
      CLI::Option* option = nullptr;
      if (!flag.names.starts_with('-')) {
        option = app.add_option(flag.names);
      } else if (flag.values.empty()) {
        option = app.add_flag(flag.names)->disable_flag_override();
      } else {
        const auto count = static_cast<int>(1 + std::ranges::count(flag.values, ' '));
        option = app.add_option(flag.names)->type_name(flag.values)->type_size(count);
        option->expected(1)->take_all();
      }
      const std::vector<std::string> names = names_of(flag);
      options[names[0]] = option;
      all_names.insert(all_names.end(), names.begin(), names.end());
    }
  }
  const auto refuse = [&](const std::string& fault) {
    throw UsageError(fmt::format("{}see `nearkin {} --help`", fault, command.name));
  };
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    refuse(error.what() + std::string("; "));
  }
  for (const std::string& extra : app.remaining()) {
    if (extra == "--") continue;
    if (!extra.starts_with('-')) {
      refuse(fmt::format("unexpected argument '{}'; {}", extra,
                         extra.ends_with(".parquet")
                             ? "for shards, name their folder or put the pattern in quotes; "
                             : ""));
    }
    const std::string name = extra.substr(0, extra.find('='));
    refuse(fmt::format("unknown option '{}'; {}", name, did_you_mean(name, all_names)));
  }
  Arguments arguments;
  for (const auto& [name, option] : options) {
    const auto most = static_cast<std::size_t>(option->get_type_size_max());
    if (most > 0 && option->count() > most && option->get_type_name() != "LIST") {
      refuse(name + " is given more than once; ");
    } else if (option->count() > 0) {
      arguments.set(name, option->results());
    } else if (!name.starts_with('-')) {
      refuse(name + " is missing; ");
    }
  }
  return arguments;
}

}  // namespace

void dispatch(const std::vector<Command>& commands, int argc, const char* const* argv) {
  if (argc < 2) {
    print_message(help_for(commands) + "\n");
    throw UsageError("a command is missing");
  }
  const std::string first = argv[1];
  if (first == "--version") {
    print_result("nearkin " NEARKIN_VERSION "\n");
  } else if (first == "--help" || first == "-h" || first == "help") {
    print_result(argc > 2 ? help_for(find_command(commands, argv[2])) : help_for(commands));
  } else {
    const Command& command = find_command(commands, first);
    if (const std::optional<Arguments> arguments = parse(command, argc - 1, argv + 1)) {
      command.run(*arguments);
    } else {
      print_result(help_for(command));
    }
  }
}

}  // namespace nearkin::cli

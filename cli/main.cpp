#include <exception>
#include <new>
#include <string>

#include "command.hpp"
#include "nearkin/error.hpp"
#include "signals.hpp"
#include "terminal.hpp"

namespace nearkin::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

int report(const char* message, int status) {
  exit_if_pipe_broke();
  print_message(std::string("nearkin: ") + message + "\n");
  return status;
}

int run(int argc, const char* const* argv) {
  try {
    watch_signals();
    std::vector<Command> commands{graph_command(), search_command(), info_command(),
                                  convert_command(), devices_command()};
    for (const Command& command : ops_commands()) commands.push_back(command);
    dispatch(commands, argc, argv);
    return 0;
  } catch (const Interrupted&) {
    exit_for_signal();
  } catch (const UsageError& error) {
    return report(error.what(), kBadUsage);
  } catch (const std::bad_alloc&) {
    return report("out of memory", kFailure);
  } catch (const std::exception& error) {
    return report(error.what(), kFailure);
  }
}

}  // namespace
}  // namespace nearkin::cli

int main(int argc, char** argv) { return nearkin::cli::run(argc, argv); }

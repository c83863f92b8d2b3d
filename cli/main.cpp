#include "main.hpp"

#include <fcntl.h>
#include <unistd.h>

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

// A file that is opened takes the lowest free number, and would then get what is meant for a closed
// standard stream. A folder holds the place instead, since it can be neither read nor written.
void hold_closed_streams() {
  int held = 0;
  do {
    held = open("/", O_RDONLY | O_DIRECTORY);
  } while (held >= 0 && held <= STDERR_FILENO);
  if (held >= 0) close(held);
}

}  // namespace

int main(int argc, const char* const* argv) {
  try {
    hold_closed_streams();
    watch_signals();
    std::vector<Command> commands{graph_command(),  search_command(), cluster_command(),
                                  tree_command(),   info_command(),   convert_command(),
                                  devices_command()};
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

}  // namespace nearkin::cli

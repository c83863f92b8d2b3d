#include <nanobind/stl/vector.h>

#include "cli/main.hpp"
#include "module.hpp"
#include "platform/option_names.hpp"
#include "waiting.hpp"

namespace nearkin::python {
namespace {

int run_command(const std::vector<nb::bytes>& words) {
  std::vector<const char*> argv;
  argv.reserve(words.size());
  for (const nb::bytes& word : words) argv.push_back(word.c_str());
  set_option_style(OptionStyle::flags);
  int status = 0;
  without_gil([&] { status = cli::main(static_cast<int>(argv.size()), argv.data()); });
  return status;
}

}  // namespace

void bind_command(nb::module_& module) { module.def("run_command", run_command); }

}  // namespace nearkin::python

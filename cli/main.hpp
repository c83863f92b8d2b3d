#pragma once

namespace nearkin::cli {

// The whole command, for the program and for the script that pip installs. It returns the exit
// status. It takes over the signals, so the process must not have started other threads yet.
int main(int argc, const char* const* argv);

}  // namespace nearkin::cli

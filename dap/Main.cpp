#include "Adapter.h"

#include <csignal>
#include <iostream>

namespace {

constexpr const char *kUsage = R"(usage: heddle-dap

A debug adapter for GPU kernels. An editor starts it, and speaks the Debug Adapter Protocol on its
standard input and output.

  --version, --help
)";

} // namespace

int main(int argc, char **argv) {
  if (std::string_view flag = argc > 1 ? argv[1] : ""; argc > 1) {
    if (flag != "--help" && flag != "-h" && flag != "--version") {
      std::cerr << "heddle-dap: unknown argument '" << flag << "'\n" << kUsage;
      return 2;
    }
    std::cout << (flag == "--version" ? "heddle-dap " HEDDLE_RELEASE "\n" : kUsage);
    return 0;
  }
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  dap::Adapter().serve();
}

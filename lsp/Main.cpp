#include "Server.h"

#include <charconv>
#include <csignal>
#include <iostream>

namespace {

constexpr const char *kUsage = R"(usage: heddle-lsp [--stdio | --listen PORT] [--target NAME]

A language server for MLIR that understands GPU kernels.

  --stdio         speak on standard input and output (the default)
  --listen PORT   wait for an editor of yours on 127.0.0.1; 0 takes a free port, and prints it
  --target NAME   the target for files that name none, unless the editor's settings do
  --version, --help
)";

int wrongUsage(std::string_view complaint) {
  std::cerr << "heddle-lsp: " << complaint << "\n" << kUsage;
  return 2;
}

} // namespace

int main(int argc, char **argv) {
  std::optional<uint16_t> port;
  lsp::Settings settings;
  for (int i = 1; i < argc; ++i) {
    std::string_view flag = argv[i];
    size_t equals = flag.find('=');
    auto value = [&] {
      return equals != flag.npos ? flag.substr(equals + 1) : i + 1 < argc ? argv[++i] : "";
    };
    std::string_view name = flag.substr(0, equals);
    if (name == "--help" || name == "-h" || name == "--version") {
      std::cout << (name == "--version" ? "heddle-lsp " HEDDLE_RELEASE "\n" : kUsage);
      return 0;
    }
    if (name == "--listen") {
      std::string_view digits = value();
      auto [end, error] = std::from_chars(digits.begin(), digits.end(), port.emplace());
      if (error != std::errc() || end != digits.end())
        return wrongUsage("--listen needs a port from 0 to 65535");
    } else if (name == "--target") {
      settings.target = value();
      if (settings.target.empty())
        return wrongUsage("--target needs a name");
    } else if (name == "--clientProcessId") {
      // Some editors pass it unasked. The end of the input tells the same.
      value();
    } else if (name != "--stdio") {
      return wrongUsage("unknown argument '" + std::string(flag) + "'");
    }
  }

  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    if (!port)
      return lsp::Server(*lsp::standardStreams(), settings).serve().status;
    lsp::Listener listener(*port);
    std::cerr << "heddle-lsp: listening on 127.0.0.1:" << listener.port() << std::endl;
    for (;;)
      if (lsp::Ending ending = lsp::Server(*listener.accept(), settings).serve(); ending.wasAsked)
        return ending.status;
  } catch (const std::exception &error) {
    std::cerr << "heddle-lsp: " << error.what() << "\n";
    return 1;
  }
}

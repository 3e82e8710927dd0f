#include "Command.h"

namespace repl {
namespace {

std::map<std::string, Command> &registered() {
  static std::map<std::string, Command> all;
  return all;
}

} // namespace

CommandRegistration::CommandRegistration(const Command &command) {
  registered().emplace(command.name, command);
}

const std::map<std::string, Command> &allCommands() { return registered(); }

} // namespace repl

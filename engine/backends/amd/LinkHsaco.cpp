#include "backends/ScratchFile.h"
#include "backends/amd/Amd.h"

#include "lld/Common/Driver.h"

LLD_HAS_DRIVER(elf)

namespace heddle {

std::string linkHsaco(const std::string &object) {
  // lld keeps its state in globals.
  static std::mutex oneAtATime;
  std::scoped_lock lock(oneAtATime);
  ScratchFile input("o", object), output("hsaco");
  std::string log;
  llvm::raw_string_ostream out(log);
  lld::Result result = lld::lldMain(
      {"ld.lld", "-shared", "--no-undefined", "--threads=1", input.path(), "-o", output.path()},
      out, out, {{lld::Gnu, &lld::elf::link}});
  if (result.retCode != 0)
    throw Error(Code::Unsupported, "the kernels do not link: " + llvm::StringRef(log).trim().str());
  return output.read();
}

} // namespace heddle

#include "source/DeclaredTarget.h"

#include "hardware/Target.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"

using namespace mlir;

namespace heddle {
namespace {

auto &readers() {
  static std::vector<const Target *(*)(Attribute)> all;
  return all;
}

const Target *ownTarget(Operation *op) {
  if (op->getNumRegions() == 0)
    return nullptr;
  for (StringRef name : {"targets", "target"})
    if (const Target *target = targetOfAttribute(op->getInherentAttr(name).value_or(nullptr)))
      return target;
  for (NamedAttribute attribute : op->getDiscardableAttrs())
    if (const Target *target = targetOfAttribute(attribute.getValue()))
      return target;
  return nullptr;
}

} // namespace

TargetAttributeRegistration::TargetAttributeRegistration(const Target *(*read)(Attribute)) {
  readers().push_back(read);
}

const Target *targetOfAttribute(Attribute attribute) {
  if (!attribute)
    return nullptr;
  if (auto list = dyn_cast<ArrayAttr>(attribute))
    return list.empty() ? nullptr : targetOfAttribute(list[0]);
  if (auto nvvm = dyn_cast<NVVM::NVVMTargetAttr>(attribute))
    return lookUpTarget(nvvm.getChip());
  if (auto rocdl = dyn_cast<ROCDL::ROCDLTargetAttr>(attribute))
    return lookUpTarget(rocdl.getChip());
  StringRef name = attribute.getAbstractAttribute().getName();
  if (name == "spirv.target_env")
    return lookUpTarget("vulkan");
  if (name == "xevm.target")
    return lookUpTarget("xe");
  for (auto read : readers())
    if (const Target *target = read(attribute))
      return target;
  return nullptr;
}

const Target *declaredTarget(Operation *op) {
  for (; op; op = op->getParentOp())
    if (const Target *target = ownTarget(op))
      return target;
  return nullptr;
}

const Target *firstDeclaredTarget(Operation *root) {
  const Target *found = nullptr;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    found = ownTarget(op);
    if (found)
      return WalkResult::interrupt();
    return isa<FunctionOpInterface>(op) ? WalkResult::skip() : WalkResult::advance();
  });
  return found;
}

std::string_view targetNameInComments(std::string_view text) {
  auto firstWord = [](StringRef rest) {
    return rest.ltrim(" \t").take_while(
        [](char c) { return llvm::isAlnum(c) || c == '_' || c == '-'; });
  };
  for (StringRef rest = StringRef(text).ltrim(); rest.starts_with("//"); rest = rest.ltrim()) {
    StringRef line;
    std::tie(line, rest) = rest.split('\n');
    line = line.drop_front(2).ltrim();
    bool isExplicit = line.consume_front("TARGET:");
    StringRef name = firstWord(isExplicit ? line : line.split("--iree-gpu-test-target=").second);
    if (isExplicit || lookUpTarget(name))
      return {name.data(), name.size()};
  }
  return {};
}

} // namespace heddle

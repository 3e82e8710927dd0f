#include "devices/host/Signatures.h"

#include "dialects/Diagnostics.h"
#include "dialects/ElementTypes.h"
#include "lowering/host/Temporaries.h"
#include "lowering/host/Variables.h"
#include "strings/Text.h"
#include "values/Arguments.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace heddle {
namespace {

std::string text(Type type) { return llvm::formatv("{0}", type); }

bool isBuffer(Type type) { return isa<BaseMemRefType, TensorType>(type); }

/// Any other op on a tensor may read it, or copy it when it is bufferized.
bool leavesTensorInPlace(Operation *op) {
  if (auto view = dyn_cast<bufferization::ToBufferOp>(op)) {
    auto memref = dyn_cast<MemRefType>(view.getType());
    return view.getReadOnly() && memref && memref.getLayout().isIdentity();
  }
  return isa<tensor::DimOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp>(op);
}

class UseTracer {
public:
  explicit UseTracer(Parameter &parameter) : parameter(parameter) {}

  void trace(Value buffer) {
    aliases.insert(buffer);
    for (size_t next = 0; next < aliases.size(); ++next) {
      Value alias = aliases[next];
      for (OpOperand &use : alias.getUses())
        visit(use);
    }
  }

private:
  void mayAlias(ValueRange values) {
    for (Value value : values)
      if (isBuffer(value.getType()))
        aliases.insert(value);
  }

  void mayAliasAnythingOf(Operation *op) {
    mayAlias(op->getResults());
    for (Region &region : op->getRegions())
      for (Block &block : region)
        if (!isa<FunctionOpInterface>(op) || !block.isEntryBlock())
          mayAlias(block.getArguments());
  }

  /// False if the callee's body is not known.
  bool followInto(Operation *callee, size_t position) {
    auto function = dyn_cast_or_null<FunctionOpInterface>(callee);
    if (!function || function.isExternal() || isa<LLVM::LLVMFuncOp>(callee))
      return false;
    mayAlias(function.getArgument(position));
    return true;
  }

  void visit(OpOperand &use) {
    Operation *op = use.getOwner();
    bool inKernel = op->getParentOfType<gpu::GPUModuleOp>();
    bool &usedHere = inKernel ? parameter.usedOnDevice : parameter.usedOnHost;
    mayAliasAnythingOf(op);

    if (isa<TensorType>(use.get().getType()) && !inKernel && !isa<func::CallOp>(op)) {
      usedHere |= !leavesTensorInPlace(op);
    } else if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op)) {
      parameter.usedOnDevice = true;
      size_t position = use.getOperandNumber() - launch.getKernelOperands().getBeginOperandIndex();
      parameter.mayBeWritten |=
          !followInto(SymbolTable::lookupNearestSymbolFrom(op, launch.getKernel()), position);
    } else if (auto call = dyn_cast<func::CallOp>(op)) {
      if (!followInto(SymbolTable::lookupNearestSymbolFrom(op, call.getCalleeAttr()),
                      use.getOperandNumber())) {
        usedHere = true;
        parameter.mayBeWritten |= !call.getCallee().starts_with("print");
      }
    } else if (op->hasTrait<OpTrait::IsTerminator>()) {
      mayAliasAnythingOf(op->getParentOp());
    } else if (isa<gpu::MemcpyOp, gpu::MemsetOp>(op)) {
      parameter.usedOnDevice = true;
      parameter.mayBeWritten |= hasEffect<MemoryEffects::Write>(op, use.get());
    } else if (isa<gpu::AsyncOpInterface, nvgpu::TmaCreateDescriptorOp>(op)) {
      parameter.usedOnDevice = parameter.mayBeWritten = true;
    } else if (isa<memref::ExtractAlignedPointerAsIndexOp>(op)) {
      if (mayBecomePointer(op->getResult(0)))
        usedHere = parameter.usedOnDevice = parameter.mayBeWritten = true;
    } else if (!isa<RegionBranchOpInterface, gpu::HostRegisterOp, gpu::HostUnregisterOp>(op) &&
               !isMemoryEffectFree(op)) {
      usedHere = true;
      parameter.mayBeWritten |= !isa<MemoryEffectOpInterface>(op) ||
                                hasEffect<MemoryEffects::Write>(op, use.get()) ||
                                !hasEffect<MemoryEffects::Read>(op, use.get());
    }
  }

  Parameter &parameter;
  SetVector<Value> aliases;
};

/// Signedness is the business of ops, not of memory.
bool holds(Type type, ElementType given) {
  std::optional<ElementType> wanted = toElementType(type);
  return wanted == given ||
         (!isFloat(*wanted) && !isFloat(given) && bitWidth(*wanted) == bitWidth(given));
}

bool canCross(Type type) {
  return toElementType(isBuffer(type) ? getElementTypeOrSelf(type) : type).has_value();
}

/// All that the type alone says.
void describeLayout(Type type, Parameter &parameter) {
  parameter.isTensor = isa<TensorType>(type);
  parameter.isStrided = isa<UnrankedMemRefType>(type);
  if (auto memref = dyn_cast<MemRefType>(type);
      memref && !memref.getLayout().isIdentity() && memref.isStrided()) {
    parameter.isStrided = true;
    llvm::append_range(parameter.strides, memref.getStridesAndOffset().first);
  }
}

std::string describe(const Argument &argument) {
  if (const auto *scalar = std::get_if<Scalar>(&argument))
    return concat("a scalar of type ", typeName(scalar->type));
  const auto &buffer = std::get<Buffer>(argument);
  return concat("an array of ", join(buffer.shape, "x"), buffer.shape.empty() ? "" : "x",
                typeName(buffer.type));
}

/// Null unless the parameter is a pointer.
Type pointeeOf(FunctionOpInterface function, unsigned position) {
  auto pointee = function.getArgAttrOfType<TypeAttr>(position, kPointerAttr);
  auto type = dyn_cast<MemRefType>(function.getArgumentTypes()[position]);
  return pointee && toElementType(pointee.getValue()) && type && type.getRank() == 1 &&
                 canCross(type)
             ? pointee.getValue()
             : nullptr;
}

/// What lies between a buffer's first element and its highest, as elements of a flat memref.
Buffer flattened(const Buffer &buffer, Type flat) {
  ElementType element = *toElementType(getElementTypeOrSelf(flat));
  int64_t count = buffer.strides.empty() ? llvm::product_of(buffer.shape)
                                         : !llvm::is_contained(buffer.shape, 0);
  for (auto [extent, stride] : llvm::zip(buffer.shape, buffer.strides))
    count += count ? (extent - 1) * std::max<int64_t>(stride, 0) : 0;
  return {
      element, buffer.data, {int64_t(count * storageBytes(buffer.type) / storageBytes(element))}};
}

/// Which promise of the parameter's attributes a number or an address breaks, or nothing.
std::string brokenPromise(Value parameter, uint64_t bits) {
  if (int64_t multiple = promisedMultiple(parameter); bits % multiple)
    return concat(isBuffer(parameter.getType()) ? "at an address that is " : "", "a multiple of ",
                  multiple);
  auto integer = dyn_cast<IntegerType>(parameter.getType());
  bool isNegative = integer && llvm::SignExtend64(bits, integer.getWidth()) < 0;
  return isNegative && attributeOfArgument(parameter, kNonNegativeAttr) ? "0 or more" : "";
}

/// Nothing if the type's layout cannot describe the buffer.
std::optional<MemrefView> viewAs(ShapedType type, const Buffer &buffer) {
  MemrefView view = MemrefView::dense(type.getElementType(), buffer.shape);
  ArrayRef<int64_t> given =
      buffer.strides.empty() ? ArrayRef(view.strides) : ArrayRef(buffer.strides);
  Parameter parameter;
  describeLayout(type, parameter);
  if (!parameter.describes(buffer.shape, given))
    return std::nullopt;
  if (parameter.isStrided)
    view.strides = llvm::to_vector(given);
  if (auto memref = dyn_cast<MemRefType>(type); memref && !memref.getLayout().isIdentity()) {
    if (!memref.isStrided())
      return std::nullopt;
    auto [strides, offset] = memref.getStridesAndOffset();
    view.offset = ShapedType::isDynamic(offset) ? 0 : offset;
    for (auto [stride, fixed] : llvm::zip(view.strides, strides))
      stride = ShapedType::isDynamic(fixed) ? stride : fixed;
  }
  view.allocated = view.aligned =
      static_cast<std::byte *>(buffer.data) - view.offset * view.elementSize;
  return view;
}

} // namespace

Signature analyzeSignature(FunctionOpInterface function) {
  Signature signature{.isKernel = gpu::GPUDialect::isKernel(function),
                      .site = sourceRange(function.getLoc())};
  for (auto [position, type] : llvm::enumerate(function.getArgumentTypes())) {
    Parameter &parameter = signature.parameters.emplace_back();
    parameter.typeText = text(type);
    parameter.elementType = toElementType(getElementTypeOrSelf(type)).value_or(ElementType::I64);
    parameter.isBuffer = isBuffer(type);
    if (!parameter.isBuffer)
      continue;
    describeLayout(type, parameter);
    if (Type pointee = pointeeOf(function, position)) {
      parameter.typeText = "a pointer to " + text(pointee);
      parameter.elementType = *toElementType(pointee);
      parameter.isPointer = parameter.isStrided = true;
    }
    UseTracer(parameter).trace(function.getArgument(position));
    parameter.mayBeWritten &= !parameter.isTensor;
    parameter.usedOnDevice |= signature.isKernel;
  }
  return signature;
}

std::vector<CheckedArgument> checkArguments(FunctionOpInterface function,
                                            std::span<const Argument> arguments) {
  std::string name = "@" + function.getName().str();
  auto refuse = [&](Code code, const auto &...parts) {
    return Error(
        Diagnostics{{.code = code,
                     .message = concat(parts...),
                     .notes = {{name + " is defined here", sourceRange(function.getLoc())}}}});
  };
  ArrayRef<Type> types = function.getArgumentTypes().drop_back(variablesOf(function).size());
  for (Type type : llvm::concat<const Type>(types, function.getResultTypes()))
    if (!canCross(type) || (gpu::GPUDialect::isKernel(function) && isa<UnrankedMemRefType>(type)))
      throw refuse(Code::Unsupported, name, " can only be called from MLIR, because of its ",
                   text(type));
  size_t count = types.size();
  if (arguments.size() != count)
    throw refuse(Code::Argument, name, " takes ", counted(count, "argument"), ", not ",
                 arguments.size());

  std::vector<CheckedArgument> checked;
  checked.reserve(count);
  // Most functions have no promises to look up.
  bool hasAttributes = bool(function.getArgAttrsAttr());
  for (auto [position, type] : llvm::enumerate(types)) {
    const auto *scalar = std::get_if<Scalar>(&arguments[position]);
    const auto *buffer = std::get_if<Buffer>(&arguments[position]);
    auto shaped = dyn_cast<ShapedType>(type);
    Buffer flat;
    if (buffer && hasAttributes && pointeeOf(function, position))
      buffer = &(flat = flattened(*buffer, type));
    auto subject = [&] {
      return concat("argument ", position + 1, " of ", name, " is a ", text(type));
    };
    if (shaped ? !buffer || !holds(shaped.getElementType(), buffer->type) ||
                     (shaped.hasRank() &&
                      failed(verifyCompatibleShape(shaped.getShape(), buffer->shape)))
               : !scalar || !holds(type, scalar->type))
      throw refuse(Code::Argument, subject(), ", but it was given ", describe(arguments[position]));
    if (std::string promise =
            !hasAttributes
                ? ""
                : brokenPromise(function.getArgument(position),
                                scalar ? scalar->bits : std::bit_cast<uint64_t>(buffer->data));
        !promise.empty())
      throw refuse(Code::Argument, name, " was compiled for an argument ", position + 1,
                   " that is ", promise);
    if (scalar)
      checked.emplace_back(scalar->bits);
    else if (std::optional<MemrefView> view = viewAs(shaped, *buffer))
      checked.emplace_back(std::move(*view));
    else
      throw refuse(Code::Argument, subject(), ", which cannot describe an array with strides [",
                   join(buffer->strides, ", "), "]");
  }
  return checked;
}

} // namespace heddle

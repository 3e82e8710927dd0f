// The helper functions of mlir-runner's libraries.
#include "devices/host/Printing.h"
#include "devices/host/Runtime.h"
#include "lowering/gpu/KernelFacts.h"
#include "strings/Text.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/Support/Format.h"

#include <chrono>

using namespace mlir;

namespace heddle {
namespace {

void printElements(const MemrefView &view, const std::byte *data, int64_t axis) {
  if (axis == view.rank())
    return printText(view.element.isInteger(8) ? std::string(1, char(*data))
                                               : formatValue(view.element, data));
  printText("[");
  for (int64_t index = 0; index < view.sizes[axis]; ++index) {
    if (index > 0)
      printText((axis + 1 < view.rank() ? ", \n" : ", ") + std::string(axis + 1, ' '));
    printElements(view, data + index * view.strides[axis] * view.elementSize, axis + 1);
  }
  printText("]");
}

/// One call of a helper. Users declare helpers themselves, so each checks the types that it finds.
class HelperCall {
public:
  HelperCall(Runtime &runtime, const Frame &frame, StringRef name)
      : runtime(runtime), frame(frame), op(frame.op()), name(name) {}

  void printShape() {
    expect("m", "");
    printText(header(frame.memref(op->getOperand(0))) + "\n");
  }

  void printMemref() {
    expect("m", "");
    MemrefView view = frame.memref(op->getOperand(0));
    printText(header(view) + " data = \n");
    std::vector<std::byte> copy;
    view = readable(view, copy);
    printText(view.rank() ? "" : "[");
    printElements(view, view.data(), 0);
    printText(view.rank() ? "\n" : "]\n");
  }

  void printNumber() {
    expect("n", "");
    Type type = op->getOperand(0).getType();
    if (name == "printU64")
      type = IndexType::get(op->getContext());
    else if (name.ends_with("F16"))
      type = name == "printF16" ? Type(Builder(op).getF16Type()) : Builder(op).getBF16Type();
    printText(formatValue(type, bytes(0)));
  }

  void printPunctuation() {
    expect("", "");
    printText(name == "printOpen"    ? "( "
              : name == "printClose" ? " )"
              : name == "printComma" ? ", "
                                     : "\n");
  }

  void printString() {
    expect("p", "");
    printText(frame.get<const char *>(op->getOperand(0)));
  }

  void printFlops() {
    expect("n", "");
    std::fprintf(stderr, "%lf GFLOPS\n", readNumber(op->getOperand(0).getType(), bytes(0)) / 1e9);
  }

  void fill() {
    expect("mn", "");
    MemrefView view = frame.memref(op->getOperand(0));
    if (view.element != op->getOperand(1).getType())
      throw Error(Code::Argument, "@" + name.str() + " takes a value of the memref's element type");
    forEachRun(view, view, [&](std::byte *run, std::byte *, int64_t count) {
      runtime.device.fill(run, std::span(bytes(1), view.elementSize), count, nullptr);
    });
    runtime.wait(nullptr);
  }

  /// Registered memory has one address for host and device.
  void deviceMemref() {
    expect("m", "m");
    if (op->getOperand(0).getType() != op->getResult(0).getType() ||
        !isa<MemRefType>(op->getResult(0).getType()))
      throw Error(Code::Argument, "@" + name.str() + " takes and returns one ranked memref type");
    frame.set(op->getResult(0), frame.memref(op->getOperand(0)));
  }

  /// The number of elements that differ, or -1 if the shapes do.
  void verify() {
    expect("mm", "n");
    std::vector<std::byte> copies[2];
    MemrefView actual = readable(frame.memref(op->getOperand(0)), copies[0]);
    MemrefView expected = readable(frame.memref(op->getOperand(1)), copies[1]);
    if (actual.sizes != expected.sizes || actual.element != expected.element)
      return frame.set(op->getResult(0), int64_t(-1));
    int64_t errors = 0;
    forEachRun(actual, expected, [&](std::byte *left, std::byte *right, int64_t count) {
      for (int64_t at = 0; at < count * actual.elementSize; at += actual.elementSize)
        errors += !isClose(actual.element, left + at, right + at);
    });
    frame.set(op->getResult(0), errors);
  }

  void clock() {
    expect("", "n");
    runtime.catchUp();
    auto now = std::chrono::system_clock::now().time_since_epoch();
    if (op->getResult(0).getType().isF64())
      frame.set(op->getResult(0), std::chrono::duration<double>(now).count());
    else
      frame.set(op->getResult(0), int64_t(std::chrono::nanoseconds(now).count()));
  }

private:
  /// A letter for each operand and result: m for a memref, n for a number, p for a pointer.
  void expect(StringRef operands, StringRef results) const {
    auto letters = [](TypeRange types) {
      std::string all;
      for (Type type : types)
        all += isa<BaseMemRefType>(type)          ? 'm'
               : type.isIntOrIndexOrFloat()       ? 'n'
               : isa<LLVM::LLVMPointerType>(type) ? 'p'
                                                  : '?';
      return all;
    };
    auto words = [](StringRef letters) {
      return heddle::join(llvm::map_range(letters,
                                          [](char letter) {
                                            return letter == 'm'   ? "memref"
                                                   : letter == 'n' ? "number"
                                                                   : "!llvm.ptr";
                                          }),
                          ", ");
    };
    if (letters(op->getOperandTypes()) != operands || letters(op->getResultTypes()) != results)
      throw Error(Code::Argument, concat("@", name.str(), " has to be declared as (",
                                         words(operands), ") -> (", words(results), ")"));
  }

  const std::byte *bytes(int operand) const {
    return reinterpret_cast<const std::byte *>(frame.at(op->getOperand(operand)));
  }

  std::string header(const MemrefView &view) const {
    bool isRanked = isa<MemRefType>(op->getOperand(0).getType());
    return concat(isRanked ? "" : "Unranked ", "Memref base@ = ", static_cast<void *>(view.aligned),
                  " rank = ", view.rank(), " offset = ", view.offset, " sizes = [",
                  heddle::join(view.sizes, ", "), "] strides = [", heddle::join(view.strides, ", "),
                  "]");
  }

  /// The view itself, or one of a copy in `storage` if it is in device memory.
  MemrefView readable(MemrefView view, std::vector<std::byte> &storage) const {
    std::span extent = view.extent();
    if (extent.empty() || runtime.device.memoryAt(extent.data()) != Memory::Device)
      return view;
    storage.resize(extent.size());
    runtime.device.copy(storage.data(), extent.data(), extent.size(), nullptr);
    runtime.wait(nullptr);
    view.aligned += storage.data() - extent.data();
    return view;
  }

  static bool isClose(Type type, const std::byte *left, const std::byte *right) {
    if (auto complex = dyn_cast<ComplexType>(type)) {
      Type part = complex.getElementType();
      return isClose(part, left, right) &&
             isClose(part, left + elementBytes(part), right + elementBytes(part));
    }
    if (!isa<FloatType>(type))
      return formatValue(type, left) == formatValue(type, right);
    double actual = readNumber(type, left), expected = readNumber(type, right);
    double tolerance = type.isF64() ? 1e-12 : 1e-6;
    return std::isfinite(actual) && std::isfinite(expected) &&
           std::abs(actual - expected) <= tolerance * std::abs(expected);
  }

  Runtime &runtime;
  const Frame &frame;
  Operation *op;
  StringRef name;
};

using HelperTable = std::map<std::string, void (HelperCall::*)(), std::less<>>;

HelperTable listHelpers() {
  HelperTable all;
  for (std::string type :
       {"I8", "I16", "I32", "I64", "Ind", "F16", "BF16", "F32", "F64", "C32", "C64"}) {
    all["printMemref" + type] = all["printMemref1d" + type] = &HelperCall::printMemref;
    all["printMemrefShape" + type] = &HelperCall::printShape;
    all["verifyMemRef" + type] = &HelperCall::verify;
  }
  for (std::string form : {"0dF32", "2dF32", "3dF32", "4dF32", "Vector4x4xf32"})
    all["printMemref" + form] = &HelperCall::printMemref;
  for (std::string type : {"I64", "U64", "F16", "BF16", "F32", "F64"})
    all["print" + type] = &HelperCall::printNumber;
  for (std::string mark : {"Open", "Close", "Comma", "Newline"})
    all["print" + mark] = &HelperCall::printPunctuation;
  for (int rank : {1, 2, 3})
    for (const char *type : {"Float", "Int", "Int8"})
      all[concat("fillResource", rank, "D", type)] = &HelperCall::fill;
  for (std::string form : {"I32Buffer", "F32Buffer1D", "F32Buffer2D", "F32Buffer3D"})
    all["fill" + form] = &HelperCall::fill;
  for (std::string type : {"Float", "Int32"})
    all["mgpuMemGetDeviceMemRef1d" + type] = &HelperCall::deviceMemref;
  all["printString"] = &HelperCall::printString;
  all["printFlops"] = &HelperCall::printFlops;
  all["rtclock"] = all["nanoTime"] = &HelperCall::clock;
  return all;
}

const HelperTable &helpers() {
  static const HelperTable all = listHelpers();
  return all;
}

} // namespace

const std::vector<std::string> &helperNames() {
  static const auto keys = llvm::make_first_range(helpers());
  static const std::vector<std::string> names(keys.begin(), keys.end());
  return names;
}

bool runPrintOrHelper(Runtime &runtime, const Frame &frame) {
  if (auto op = dyn_cast<vector::PrintOp>(frame.op())) {
    runPrint(op, frame);
    return true;
  }
  auto call = dyn_cast<CallOpInterface>(frame.op());
  if (!call)
    return false;
  StringRef name = cast<SymbolRefAttr>(call.getCallableForCallee()).getRootReference();
  (HelperCall(runtime, frame, name).*helpers().find(std::string_view(name))->second)();
  return true;
}

} // namespace heddle

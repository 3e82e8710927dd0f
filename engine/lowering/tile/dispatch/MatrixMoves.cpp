#include "lowering/tile/dispatch/MatrixMoves.h"

#include "lowering/tile/dispatch/Fragments.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace heddle::tile {
namespace {

int64_t elementsPerWord(Type element) { return 32 / element.getIntOrFloatBitWidth(); }

/// Whether the first word of each lane is part of a matrix whose 8 rows, wherever they are, run
/// along the last axis. Its other digits then step by whole rows, because digits count through a
/// dimension without overlap.
bool startsWithMatrix(const Layout &layout, int64_t perWord, bool transposed) {
  const Digits &registers = layout.digits(Axis::Register);
  if ((registers.empty() ? 1 : registers.front().extent) % perWord)
    return false;
  for (int64_t lane = 0; lane < 32; ++lane)
    for (int64_t reg = 0; reg < perWord; ++reg) {
      Coordinates expected =
          layout.apply(transposed ? Place{reg, lane % 4} : Place{0, lane / 4 * 4});
      expected.back() += transposed ? lane / 4 : lane % 4 * perWord + reg;
      if (layout.apply({reg, lane}) != expected)
        return false;
    }
  return true;
}

struct Move {
  int64_t firstRegister;
  int64_t matrices;
  bool transposes;
  /// The row that this lane points to.
  Indices row;
};

/// Takes four matrices at a time where it can, else two or one.
void forEachMove(DispatchContext &context, const Layout &layout, Type element,
                 function_ref<void(const Move &)> emit) {
  int64_t perWord = elementsPerWord(element), words = layout.size(Axis::Register) / perWord;
  bool transposes = !startsWithMatrix(layout, perWord, /*transposed=*/false);
  auto corner = [&](int64_t word) { return layout.apply({word * perWord}); };
  auto isParallelogram = [&](int64_t word) {
    return llvm::all_of(llvm::seq(layout.rank()), [&](int dim) {
      return corner(word)[dim] + corner(word + 3)[dim] ==
             corner(word + 1)[dim] + corner(word + 2)[dim];
    });
  };
  // Each bit of a lane's number adds a fixed step. The first three pick a row of the matrix.
  Index lane = context.lane();
  Indices start = warpOrigin(context, layout);
  auto rowStart = [&](int64_t row) {
    return layout.apply(transposes ? Place{row % 2, row / 2} : Place{0, 4 * row});
  };
  for (int dim = 0; dim < layout.rank(); ++dim) {
    int64_t step = rowStart(1)[dim];
    if (rowStart(2)[dim] == 2 * step && rowStart(4)[dim] == 4 * step)
      start[dim] += lane % 8 * step;
    else
      for (int64_t bit : {1, 2, 4})
        start[dim] += lane / bit % 2 * rowStart(bit)[dim];
  }
  Index steps[] = {lane / 8 % 2, lane / 16};

  for (int64_t word = 0; word < words;) {
    int64_t count =
        word + 4 <= words && isParallelogram(word) ? 4 : std::min<int64_t>(words - word, 2);
    Indices row = start;
    for (int dim = 0; dim < layout.rank(); ++dim) {
      row[dim] += corner(word)[dim];
      for (int bit = 0; 1 << bit < count; ++bit)
        row[dim] += steps[bit] * (corner(word + (1 << bit))[dim] - corner(word)[dim]);
    }
    emit({word * perWord, count, transposes, row});
    word += count;
  }
}

NVVM::MMALayout orderOf(const Move &move) {
  return move.transposes ? NVVM::MMALayout::col : NVVM::MMALayout::row;
}

SmallVector<Value> loadAsWords(KernelBuilder &b, const Window &window, const Move &move) {
  Type word = b.getI32Type(), element = window.elementType();
  Type type = move.matrices == 1 ? word
                                 : LLVM::LLVMStructType::getLiteral(
                                       b.getContext(), SmallVector<Type>(move.matrices, word));
  Value loaded = NVVM::LdMatrixOp::create(b, type, window.sharedPointer(move.row), move.matrices,
                                          orderOf(move), b.getAttr<NVVM::LdStMatrixShapeAttr>(8, 8),
                                          NVVM::LdStMatrixEltType::B16);
  SmallVector<Value> words;
  for (int64_t index = 0; index < move.matrices; ++index)
    words.push_back(type == word ? loaded : LLVM::ExtractValueOp::create(b, loaded, index));
  auto bits = VectorType::get(move.matrices * elementsPerWord(element),
                              b.getIntegerType(element.getIntOrFloatBitWidth()));
  return llvm::map_to_vector(b.unpack(vector::BitCastOp::create(b, bits, b.pack(words))),
                             [&](Value value) { return b.fromBits(value, element); });
}

} // namespace

bool isMadeOfMatrices(const Layout &layout, Type element) {
  unsigned bits = element.getIntOrFloatBitWidth();
  if (layout.size(Axis::Lane) != 32 || (bits != 8 && bits != 16 && bits != 32))
    return false;
  int64_t perWord = elementsPerWord(element);
  return startsWithMatrix(layout, perWord, /*transposed=*/false) ||
         (bits == 16 && startsWithMatrix(layout, perWord, /*transposed=*/true));
}

SmallVector<Value> loadMatrices(DispatchContext &context, const Window &window,
                                const Layout &layout) {
  KernelBuilder &b = context.builder;
  Type element = window.elementType();
  SmallVector<Value> registers;
  forEachMove(context, layout, element, [&](const Move &move) {
    // nvgpu's op keeps the memref, but lowers only for the types that LLVM has.
    if (!LLVM::isCompatibleType(element))
      return llvm::append_range(registers, loadAsWords(b, window, move));
    auto [memref, indices] = window.at(move.row);
    auto type = VectorType::get({move.matrices, elementsPerWord(element)}, element);
    Value words =
        nvgpu::LdMatrixOp::create(b, type, memref, indices, move.transposes, move.matrices);
    for (int64_t word = 0; word < move.matrices; ++word)
      llvm::append_range(registers, b.unpack(vector::ExtractOp::create(b, words, word)));
  });
  return registers;
}

void storeMatrices(DispatchContext &context, const Window &window, const Layout &layout,
                   ArrayRef<Value> registers) {
  KernelBuilder &b = context.builder;
  int64_t perWord = elementsPerWord(window.elementType());
  forEachMove(context, layout, window.elementType(), [&](const Move &move) {
    SmallVector<Value> words =
        b.words(registers.slice(move.firstRegister, move.matrices * perWord));
    NVVM::StMatrixOp::create(b, window.sharedPointer(move.row), words, orderOf(move),
                             b.getAttr<NVVM::LdStMatrixShapeAttr>(8, 8),
                             NVVM::LdStMatrixEltType::B16);
  });
}

} // namespace heddle::tile

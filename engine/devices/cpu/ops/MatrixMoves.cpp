// ldmatrix and stmatrix.
#include "devices/cpu/compile/Emitter.h"
#include "devices/cpu/runtime/Cluster.h"
#include "lowering/matrix/RecognizeIntrinsic.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

const Intrinsic &requireIntrinsic(Operation *op, Emitter &emit) {
  const Intrinsic *intrinsic = recognizeIntrinsic(op, &emit.target);
  if (!intrinsic)
    emit.unsupported("on other matrices than 8x8 ones of 16-bit elements");
  return *intrinsic;
}

RowMove describeMove(const Intrinsic &intrinsic) {
  const Layout &layout = *intrinsic.operands[0].layout;
  RowMove move{.isStore = intrinsic.family == Family::Stmatrix, .rows = intrinsic.m};
  std::vector<RowMove::Piece> elements;
  for (int lane = 0; lane < RowMove::kLanes; ++lane)
    for (int64_t element = 0; element < layout.size(Axis::Register); ++element) {
      std::vector<int64_t> place = layout.apply({.reg = element, .lane = lane});
      elements.push_back({uint8_t(place[0]), uint8_t(2 * place[1])});
    }
  // Without a transpose, the two halves of each register lie side by side.
  bool inPairs = elements[1].row == elements[0].row;
  move.pieceBytes = inPairs ? 4 : 2;
  for (size_t element = 0; element < elements.size(); element += inPairs ? 2 : 1)
    move.pieces.push_back(elements[element]);
  return move;
}

template <size_t pieceBytes, bool isStore>
void movePieces(const RowMove &move, CollectiveLanes &lanes, std::byte *const *rows) {
  const RowMove::Piece *piece = move.pieces.data();
  size_t perLane = move.pieces.size() / RowMove::kLanes;
  for (int lane = 0; lane < RowMove::kLanes; ++lane) {
    std::byte *registers = move.registersOf(lanes, lane);
    for (size_t index = 0; index < perLane; ++index, ++piece, registers += pieceBytes) {
      std::byte *memory = rows[piece->row] + piece->byte;
      std::memcpy(isStore ? memory : registers, isStore ? registers : memory, pieceBytes);
    }
  }
}

void run(const RowMove &move, CollectiveLanes &lanes) {
  Cluster &cluster = *lanes.subgroup.cluster;
  const char *name = move.isStore ? "stmatrix" : "ldmatrix";
  std::array<std::byte *, RowMove::kLanes> rows;
  std::byte *shared = lanes.subgroup.block->registers.shared;
  size_t sharedBytes = cluster.job.sharedBytes();
  if (firstLanes(move.rows) & ~lanes.mask)
    lanes.first().fail(Code::DivergentBarrier,
                       std::string("runs ") + name + " without all the lanes that give its rows");
  for (int row = 0; row < move.rows; ++row) {
    rows[row] = loadAs<std::byte *>(lanes.input(row));
    size_t offset = rows[row] - shared;
    if (offset % RowMove::kRowBytes || offset >= sharedBytes ||
        offset + RowMove::kRowBytes > sharedBytes) [[unlikely]] {
      lanes.thread(row).requireShared(rows[row], RowMove::kRowBytes, name);
      lanes.thread(row).requireAligned(rows[row], RowMove::kRowBytes, name);
    }
  }
  cluster.notify(&Observer::movedRows, lanes, move);
  auto *moveAll = move.isStore ? (move.pieceBytes == 4 ? movePieces<4, true> : movePieces<2, true>)
                  : move.pieceBytes == 4 ? movePieces<4, false>
                                         : movePieces<2, false>;
  moveAll(move, lanes, rows.data());
}

void emulate(Operation *op, Emitter &emit) {
  Collective collective{.kind = Collective::Kind::Effect,
                        .run = [move = describeMove(requireIntrinsic(op, emit))](
                                   CollectiveLanes &lanes) { run(move, lanes); }};
  emit.replace(emit.collective(std::move(collective), op->getOperands(), op->getResultTypes()));
}

const EmulationRegistration registration([](Emulations &table) {
  table.add(NVVM::LdMatrixOp::getOperationName(), emulate);
  table.add(NVVM::StMatrixOp::getOperationName(), emulate);
});

} // namespace
} // namespace heddle::cpu

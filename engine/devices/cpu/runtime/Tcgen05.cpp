#include "devices/cpu/runtime/Tcgen05.h"

#include "devices/cpu/runtime/Cluster.h"
#include "devices/cpu/runtime/SharedOperand.h"
#include "strings/Text.h"

#include <algorithm>
#include <cmath>

namespace heddle::cpu {
namespace {

constexpr int kLanes = TensorMemory::kLanes, kQuarter = TensorMemory::kQuarter;

/// The blocks that an op of `count` blocks works on.
std::span<Block> blocksOf(Thread &thread, int count) {
  std::vector<Block> &blocks = thread.cluster().blocks;
  if (blocks.size() % count)
    thread.fail(Code::Fault,
                concat("issues an op for a pair of blocks, in a cluster of ", blocks.size()));
  return std::span(blocks).subspan(thread.block().registers.rank / count * count, count);
}

/// A narrow value in a byte of its own.
int shiftInByte(int bits) { return bits == 4 ? 2 : 0; }

class Mma {
public:
  Mma(Thread &thread, const Tcgen05Form &form)
      : thread(thread), form(form), operands(loadAs<Tcgen05Operands>(thread.exchange.values)),
        word(InstructionDescriptor::decode(form.kind, operands.descriptor)),
        blocks(blocksOf(thread, form.blocks)), agent(thread.block().tensorMemory.issuer(thread)),
        m(word.m), n(word.n), k(word.k()), rows(m / form.blocks), scaleBlock(form.scaleBlock) {}

  void run() {
    check();
    thread.cluster().notify(&Observer::issuing, int64_t{2} * m * n * k, thread);
    int parts = form.blocks > 1 || form.isWeightStationary ? kLanes / rows : 1, width = n / parts;
    std::vector<float> a(rows * k), b(k * n);
    for (int rank = 0; rank < form.blocks; ++rank)
      readShared(blocks[rank], operands.b, *word.b, word.transposesB, n / form.blocks,
                 {&b[rank * n / form.blocks], 1, n});
    if (word.negatesA != word.negatesB)
      std::ranges::transform(b, b.begin(), std::negate());

    Layout places = accumulatorInTensorMemory(m, n, form.blocks, form.isWeightStationary);
    for (int rank = 0; rank < form.blocks; ++rank) {
      Block &block = blocks[rank];
      if (!form.aInTensorMemory)
        readShared(block, operands.a, *word.a, word.transposesA, rows, {a.data(), k, 1});
      for (int row = 0; row < rows; ++row)
        for (int first = 0; first < n; first += width) {
          int lane = places.owner(std::array<int64_t, 2>{row, first}).lane;
          if (form.aInTensorMemory)
            readRow(block, lane, &a[row * k]);
          updateLane(rank, lane, &a[row * k], &b[first], width);
        }
    }
  }

private:
  void check() const {
    auto refuse = [&](Code code, const std::string &why) {
      thread.fail(code, "gives tcgen05.mma an instruction descriptor " + why);
    };
    if (word.isSparse || word.isDeeper)
      refuse(Code::Unsupported, concat("that is ", word.isSparse ? "sparse" : "for K = 96",
                                       ", which the CPU device does not emulate"));
    if (!word.a || !word.b || !word.c)
      refuse(Code::Fault, concat("whose type of ",
                                 !word.a   ? "A"
                                 : !word.b ? "B"
                                           : "D",
                                 " is none of kind ", kindName(form.kind)));
    InstructionDescriptor listed = word;
    if (form.isWeightStationary && m == kQuarter)
      listed.m = kLanes;
    if (word.hasScales() && form.blocks > 1 && rows < kLanes)
      refuse(Code::Unsupported,
             "for a scaled pair with M = 128, which the CPU device does not emulate");
    if (!listed.intrinsic(form.blocks, scaleBlock) || (form.isWeightStationary && n % 64))
      refuse(Code::Fault, concat("for ", m, "x", n, " of ", typeName(*word.a), " and ",
                                 typeName(*word.b), " into ", typeName(*word.c),
                                 ", which no instruction of this kind and cta_group has"));
    if ((word.transposesA && (form.aInTensorMemory || isPacked())) ||
        (word.transposesB && isPacked()))
      refuse(Code::Fault, "that transposes an operand which must be K-major");
    if (int count = k / scaleBlock;
        word.hasScales() && (word.firstScaleA % count || word.firstScaleB % count))
      refuse(Code::Fault, concat("whose scales do not begin on a multiple of ", count, " bytes"));
  }

  /// Two fp4 share a byte. In the other kinds each element of less than 8 bits has room for 8.
  bool isPacked() const { return k == 64; }
  int storedBits(const Decoder &decode) const { return isPacked() ? 4 : std::max(decode.bits, 8); }

  void readShared(const Block &block, uint64_t descriptor, ElementType type, bool transposed,
                  int count, SharedOperand::Matrix to) const {
    Decoder decode(type);
    SharedOperand operand{thread,
                          agent,
                          "tcgen05.mma",
                          block,
                          SharedDescriptor::decode(Family::Tcgen05Mma, descriptor),
                          transposed};
    operand.read(decode, 8 * kUnitBytes / storedBits(decode), 0, count, k, to);
  }

  const std::byte *readCells(Block &block, uint32_t bits, int lane, int column, int count) const {
    TensorAddress address(bits);
    std::span cells =
        block.tensorMemory.cells(thread, address.lane + lane, address.column + column, count);
    thread.cluster().notify(&Observer::tensorAccess, thread, agent, cells, TensorAccess::Operand);
    return reinterpret_cast<const std::byte *>(cells.data());
  }

  void readRow(Block &block, int lane, float *row) const {
    Decoder decode(*word.a);
    const std::byte *bytes = readCells(block, operands.a, lane, 0, k * storedBits(decode) / 32);
    for (int step = 0; step < k; ++step)
      row[step] = decode(storedBits(decode) == decode.bits
                             ? decode.codeAt(bytes, step)
                             : unsigned(bytes[step]) >> shiftInByte(decode.bits) &
                                   ((1 << decode.bits) - 1));
  }

  /// Of a row of A or a column of B, from the copy in the quarter of `lane`.
  std::array<double, 4> scalesOf(Block &block, uint32_t address, int first, int lane,
                                 int line) const {
    const std::byte *cell =
        readCells(block, address, lane / kQuarter * kQuarter + line % kQuarter, line / kQuarter, 1);
    std::array<double, 4> scales{};
    for (int each = 0; each < k / scaleBlock; ++each)
      scales[each] = std::abs(decode(word.scale, uint8_t(cell[first + each])));
    return scales;
  }

  void multiplyScaled(Block &block, int lane, const float *row, const float *columns, float *sums) {
    if (lane % kQuarter == 0)
      for (int column = 0; column < n; ++column)
        scalesOfB[column] = scalesOf(block, operands.scalesB, word.firstScaleB, lane, column);
    std::array scalesOfA = scalesOf(block, operands.scalesA, word.firstScaleA, lane, lane);
    for (int column = 0; column < n; ++column) {
      double total = 0;
      for (int first = 0; first < k; first += scaleBlock) {
        double sum = 0;
        for (int step = first; step < first + scaleBlock; ++step)
          sum += row[step] * columns[step * n + column];
        total += sum * scalesOfA[first / scaleBlock] * scalesOfB[column][first / scaleBlock];
      }
      sums[column] = float(total);
    }
  }

  uint32_t added(uint32_t cell, float product) const {
    if (word.c == ElementType::I32) {
      // 32 products of bytes stay below 2^24, so the float is exact.
      int64_t sum = int32_t(cell) + int64_t(product);
      return word.saturates ? std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX) : sum;
    }
    float factor = 1.0f / float(1 << operands.shift % 16);
    if (word.c == ElementType::F32)
      return std::bit_cast<uint32_t>(std::bit_cast<float>(cell) * factor + product);
    return encode(*word.c, decode(*word.c, cell & 0xFFFF) * factor + product);
  }

  void updateLane(int rank, int lane, const float *row, const float *columns, int width) {
    std::array<float, 256> sums{};
    if (word.hasScales())
      multiplyScaled(blocks[rank], lane, row, columns, sums.data());
    else
      for (int step = 0; step < k; ++step)
        for (int column = 0; column < width; ++column)
          sums[column] += row[step] * columns[step * n + column];

    TensorAddress d(operands.d);
    lane += d.lane;
    std::span cells = blocks[rank].tensorMemory.cells(thread, lane, d.column, width);
    if (operands.disabledLanes[(rank * kLanes + lane) / 32] >> lane % 32 & 1)
      return;
    for (int column = 0; column < width; ++column)
      cells[column] = added(operands.accumulates ? cells[column] : 0, sums[column]);
    thread.cluster().notify(&Observer::tensorAccess, thread, agent, cells,
                            operands.accumulates ? TensorAccess::Accumulate
                                                 : TensorAccess::Overwrite);
  }

  Thread &thread;
  const Tcgen05Form &form;
  const Tcgen05Operands operands;
  const InstructionDescriptor word;
  std::span<Block> blocks;
  const void *agent;
  const int m, n, k, rows, scaleBlock;
  std::array<std::array<double, 4>, 256> scalesOfB;
};

} // namespace

void issueMma(Thread &thread, const Tcgen05Form *form) { Mma(thread, *form).run(); }

void issueCopy(Thread &thread, const CopyForm *form, uint32_t bits, uint64_t descriptor) {
  TensorAddress address(bits);
  const void *agent = thread.block().tensorMemory.issuer(thread);
  for (Block &block : blocksOf(thread, form->blocks)) {
    SharedOperand source{thread, agent, "tcgen05.cp", block,
                         SharedDescriptor::decode(Family::Tcgen05Mma, descriptor)};
    for (int lane = 0; lane < kLanes; ++lane) {
      thread.cluster().notify(&Observer::issuing, 0, thread);
      std::span cells =
          block.tensorMemory.cells(thread, address.lane + lane, address.column, form->bytes / 4);
      auto *to = reinterpret_cast<std::byte *>(cells.data());
      for (int along = 0; along < form->bytes; along += kUnitBytes) {
        const std::byte *unit =
            source.unit(form->quarters[lane / kQuarter] * kQuarter + lane % kQuarter, along);
        Decoder decode(form->packed.value_or(ElementType::U8));
        for (int byte = 0; byte < kUnitBytes; ++byte)
          to[along + byte] = std::byte(decode.codeAt(unit, byte) << shiftInByte(decode.bits));
      }
      thread.cluster().notify(&Observer::tensorAccess, thread, agent, cells, TensorAccess::Copy);
    }
  }
}

} // namespace heddle::cpu

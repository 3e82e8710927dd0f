#include "devices/sparse/SparseLibrary.h"
#include "dialects/ElementTypes.h"
#include "strings/Text.h"

#include <Eigen/SparseCore>

using namespace mlir;

namespace heddle {
namespace {

/// Holds every element type exactly, so that Eigen is instantiated once.
using Number = std::complex<double>;
using Numbers = std::vector<Number>;
using Matrix = Eigen::SparseMatrix<Number, Eigen::RowMajor, int64_t>;
using Entry = Eigen::Triplet<Number, int64_t>;
using Format = SparseMatrix::Format;

/// Moves a memref's elements to and from the host, as a flat list of their real and imaginary bits.
class Words {
public:
  Words(Device &device, const MemrefView &view, int64_t count) : device(device), view(view) {
    auto complex = dyn_cast<ComplexType>(view.element);
    parts = complex ? 2 : 1;
    type = *toElementType(complex ? complex.getElementType() : view.element);
    bytes.resize(count * view.elementSize);
  }

  Numbers read() {
    device.synchronize();
    transfer(bytes.data(), view.data());
    Numbers numbers(bytes.size() / view.elementSize);
    for (auto [index, number] : llvm::enumerate(numbers))
      number = {part(index * parts), parts == 2 ? part(index * parts + 1) : 0};
    return numbers;
  }

  void write(const Numbers &numbers) {
    size_t size = view.elementSize / parts;
    for (size_t index = 0; index < numbers.size() * parts; ++index) {
      Number number = numbers[index / parts];
      uint64_t bits = encode(type, index % parts ? number.imag() : number.real());
      std::memcpy(&bytes[index * size], &bits, size);
    }
    transfer(view.data(), bytes.data());
  }

private:
  double part(size_t index) const {
    uint64_t bits = 0;
    size_t size = view.elementSize / parts;
    std::memcpy(&bits, &bytes[index * size], size);
    return decode(type, bits);
  }
  void transfer(void *to, const void *from) {
    if (!bytes.empty())
      device.copy(to, from, bytes.size(), nullptr);
    device.synchronize();
  }

  Device &device;
  const MemrefView &view;
  size_t parts;
  ElementType type;
  std::vector<std::byte> bytes;
};

void write(Device &device, const MemrefView &view, const Numbers &numbers) {
  Words(device, view, numbers.size()).write(numbers);
}

/// The row and column of each block.
std::vector<std::array<int64_t, 2>> blockPositions(Device &device, const SparseMatrix &matrix) {
  bool isPairs = matrix.format == Format::CooPairs;
  std::vector<int64_t> minor =
      readIndices(device, matrix.minor, matrix.entries * (isPairs ? 2 : 1));
  std::vector<std::array<int64_t, 2>> positions;
  if (isPairs || matrix.format == Format::Coo) {
    std::vector<int64_t> rows = readIndices(device, matrix.major, isPairs ? 0 : matrix.entries);
    for (int64_t entry = 0; entry < matrix.entries; ++entry)
      positions.push_back(isPairs ? std::array{minor[2 * entry], minor[2 * entry + 1]}
                                  : std::array{rows[entry], minor[entry]});
    return positions;
  }
  bool byColumn = matrix.format == Format::Csc;
  std::vector<int64_t> starts =
      readIndices(device, matrix.major, (byColumn ? matrix.columns : matrix.rows) + 1);
  if (starts.front() != 0 || starts.back() != matrix.entries || !std::ranges::is_sorted(starts))
    throw Error(Code::OutOfBounds, concat("a sparse matrix's positions must rise from 0 to its ",
                                          matrix.entries, " entries"));
  for (int64_t line = 0; line + 1 < starts.size(); ++line)
    for (int64_t entry = starts[line]; entry < starts[line + 1]; ++entry)
      positions.push_back(byColumn ? std::array{minor[entry], line}
                                   : std::array{line, minor[entry]});
  return positions;
}

/// Zeroes the two smallest of each four neighbours in a row.
void pruneTwoOfFour(Numbers &values) {
  for (size_t start = 0; start + 4 <= values.size(); start += 4) {
    std::array order = {start, start + 1, start + 2, start + 3};
    std::ranges::sort(order, {}, [&](size_t at) { return std::pair(-std::abs(values[at]), at); });
    values[order[2]] = values[order[3]] = 0;
  }
}

std::vector<Entry> rowMajorEntries(const Numbers &values, int64_t columns) {
  std::vector<Entry> entries;
  for (auto [index, value] : llvm::enumerate(values))
    entries.emplace_back(index / columns, index % columns, value);
  return entries;
}

/// In the order in which the values are stored.
std::vector<Entry> entriesOf(Device &device, const SparseMatrix &matrix) {
  int64_t blockSize = matrix.blockRows * matrix.blockColumns;
  Numbers values = Words(device, matrix.values, matrix.entries * blockSize).read();
  if (matrix.format == Format::TwoOfFour) {
    if (matrix.pruning != gpu::Prune2To4SpMatFlag::NONE) {
      pruneTwoOfFour(values);
      write(device, matrix.values, values);
    }
    return rowMajorEntries(values, matrix.columns);
  }
  std::vector<Entry> entries;
  for (auto [row, column] : blockPositions(device, matrix)) {
    if (row < 0 || row >= matrix.rows || column < 0 || column >= matrix.columns)
      throw Error(Code::OutOfBounds, concat("a sparse matrix of ", matrix.rows, "x", matrix.columns,
                                            " has an entry at [", row, ", ", column, "]"));
    for (int64_t within = 0; within < blockSize; ++within)
      entries.emplace_back(row * matrix.blockRows + within / matrix.blockColumns,
                           column * matrix.blockColumns + within % matrix.blockColumns,
                           values[entries.size()]);
  }
  return entries;
}

Matrix assemble(const std::vector<Entry> &entries, int64_t rows, int64_t columns,
                gpu::TransposeMode mode) {
  Matrix matrix(rows, columns);
  matrix.setFromTriplets(entries.begin(), entries.end());
  if (mode == gpu::TransposeMode::NON_TRANSPOSE)
    return matrix;
  if (mode == gpu::TransposeMode::CONJUGATE_TRANSPOSE)
    for (Number &value : std::span(matrix.valuePtr(), matrix.nonZeros()))
      value = std::conj(value);
  return matrix.transpose();
}

Matrix load(Device &device, const SparseMatrix &matrix, gpu::TransposeMode mode) {
  return assemble(entriesOf(device, matrix), matrix.rows * matrix.blockRows,
                  matrix.columns * matrix.blockColumns, mode);
}

using Dense = Eigen::Matrix<Number, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Dense load(Device &device, const DenseTensor &tensor,
           gpu::TransposeMode mode = gpu::TransposeMode::NON_TRANSPOSE) {
  Numbers values = Words(device, tensor.values, tensor.rows * tensor.columns).read();
  if (mode == gpu::TransposeMode::CONJUGATE_TRANSPOSE)
    for (Number &value : values)
      value = std::conj(value);
  Eigen::Map<Dense> matrix(values.data(), tensor.rows, tensor.columns);
  return mode == gpu::TransposeMode::NON_TRANSPOSE ? Dense(matrix) : Dense(matrix.transpose());
}

class EigenSpGemm : public SpGemm {
public:
  explicit EigenSpGemm(Device &device) : device(device) {}

  int64_t step(const Operands &operands, bool computes, std::span<std::byte>) override {
    if (computes) {
      result = load(device, operands.a, operands.options.left) *
               load(device, operands.b, operands.options.right);
      result.makeCompressed();
      operands.c.entries = result.nonZeros();
    }
    return 0;
  }

  void copyResult(const Operands &operands) override {
    if (result.rows() != operands.c.rows || result.nonZeros() != operands.c.entries)
      throw Error(Code::Argument, "gpu.spgemm_copy comes after the COMPUTE step of its product");
    int64_t count = result.nonZeros();
    write(device, operands.c.major,
          Numbers(result.outerIndexPtr(), result.outerIndexPtr() + result.rows() + 1));
    write(device, operands.c.minor,
          Numbers(result.innerIndexPtr(), result.innerIndexPtr() + count));
    write(device, operands.c.values, Numbers(result.valuePtr(), result.valuePtr() + count));
  }

private:
  Device &device;
  Matrix result;
};

class EigenLibrary : public SparseLibrary {
public:
  explicit EigenLibrary(Device &device) : device(device) {}

  std::vector<int64_t> bufferSizes(const SparseProduct &product) override {
    return std::vector<int64_t>(product.sparse.format == Format::TwoOfFour ? 3 : 1, 0);
  }

  void multiply(const SparseProduct &product, ArrayRef<void *>) override {
    const ProductOptions &options = product.options;
    if (product.kind != SparseProduct::Kind::SDDMM) {
      Dense result = load(device, product.second);
      result.noalias() +=
          load(device, product.sparse, options.left) * load(device, product.first, options.right);
      return write(device, product.second.values, {result.data(), result.data() + result.size()});
    }
    Dense left = load(device, product.first, options.left);
    Dense right = load(device, product.second, options.right);
    Numbers values;
    for (const Entry &entry : entriesOf(device, product.sparse))
      values.push_back(
          entry.value() +
          left.row(entry.row()).transpose().cwiseProduct(right.col(entry.col())).sum());
    write(device, product.sparse.values, values);
  }

  std::unique_ptr<SpGemm> beginSpGemm() override { return std::make_unique<EigenSpGemm>(device); }

private:
  Device &device;
};

} // namespace

std::vector<int64_t> readIndices(Device &device, const MemrefView &view, int64_t count) {
  std::vector<int64_t> indices;
  // cuSPARSE's 16-bit indices are unsigned.
  for (Number number : Words(device, view, count).read())
    indices.push_back(view.elementSize == 2 ? uint16_t(int64_t(number.real()))
                                            : int64_t(number.real()));
  return indices;
}

std::unique_ptr<SparseLibrary> openEigen(Device &device) {
  return std::make_unique<EigenLibrary>(device);
}

} // namespace heddle

// What the gpu dialect's sparse ops ask of a library. Every method throws Error.
//
// As in upstream's run time, products add to their result, except SpGEMM, whose result is new.
#pragma once

#include "devices/Device.h"
#include "devices/host/MemrefView.h"

namespace heddle {

/// A vector, as one column, or a row-major matrix.
struct DenseTensor {
  MemrefView values;
  int64_t rows = 0;
  int64_t columns = 1;
};

struct SparseMatrix {
  enum class Format : uint8_t { Coo, CooPairs, Csr, Csc, Bsr, TwoOfFour };

  Format format;
  /// These three count blocks.
  int64_t rows = 0, columns = 0, entries = 0;
  int64_t blockRows = 1, blockColumns = 1;
  /// Where each row, or for CSC each column, starts. For COO, the row of each entry.
  MemrefView major;
  /// The other coordinate of each entry. For CooPairs, both, and then `major` is the same.
  MemrefView minor;
  /// For TwoOfFour, the whole matrix with its zeros.
  MemrefView values;
  mlir::gpu::Prune2To4SpMatFlag pruning = mlir::gpu::Prune2To4SpMatFlag::NONE;
};

struct ProductOptions {
  mlir::gpu::TransposeMode left = mlir::gpu::TransposeMode::NON_TRANSPOSE;
  mlir::gpu::TransposeMode right = mlir::gpu::TransposeMode::NON_TRANSPOSE;
  mlir::Type computeType;
  Stream stream = nullptr;
};

struct SparseProduct {
  enum class Kind : uint8_t {
    /// second += sparse * first
    SpMV,
    SpMM,
    /// sparse += first * second, at its own entries
    SDDMM,
  };
  Kind kind;
  SparseMatrix &sparse;
  const DenseTensor &first;
  const DenseTensor &second;
  ProductOptions options;
};

/// One product of two CSR matrices, in the steps that gpu.spgemm_* take.
class SpGemm {
public:
  struct Operands {
    SparseMatrix &a, &b, &c;
    ProductOptions options;
  };
  virtual ~SpGemm() = default;
  /// Returns the size that the step's buffer must have. With an empty one it may do no more.
  /// Computing sets the result's number of entries.
  virtual int64_t step(const Operands &operands, bool computes, std::span<std::byte> buffer) = 0;
  virtual void copyResult(const Operands &operands) = 0;
};

class SparseLibrary {
public:
  virtual ~SparseLibrary() = default;
  /// One size, or three for a 2:4 matrix.
  virtual std::vector<int64_t> bufferSizes(const SparseProduct &product) = 0;
  /// The buffers have at least those sizes.
  virtual void multiply(const SparseProduct &product, llvm::ArrayRef<void *> buffers) = 0;
  virtual std::unique_ptr<SpGemm> beginSpGemm() = 0;
};

/// For a CUDA device. cuSPARSELt is opened only when a 2:4 matrix needs it.
std::unique_ptr<SparseLibrary> openCusparse(Device &device);
/// For any device: it copies the operands to the host, and computes in double precision.
std::unique_ptr<SparseLibrary> openEigen(Device &device);

/// The elements of a contiguous memref of integers, wherever it is.
std::vector<int64_t> readIndices(Device &device, const MemrefView &view, int64_t count);

} // namespace heddle

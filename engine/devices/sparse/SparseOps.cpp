#include "devices/sparse/SparseOps.h"

#include "dialects/ElementTypes.h"
#include "strings/Text.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using gpu::TransposeMode;

namespace heddle {
namespace {

using Format = SparseMatrix::Format;
using Kind = SparseProduct::Kind;
using Shape2 = std::array<int64_t, 2>;

Shape2 oriented(Shape2 shape, TransposeMode mode) {
  return mode == TransposeMode::NON_TRANSPOSE ? shape : Shape2{shape[1], shape[0]};
}
Shape2 shapeOf(const DenseTensor &tensor) { return {tensor.rows, tensor.columns}; }
Shape2 shapeOf(const SparseMatrix &matrix) {
  return {matrix.rows * matrix.blockRows, matrix.columns * matrix.blockColumns};
}

void checkShapes(Shape2 left, Shape2 right, Shape2 result, const ProductOptions &options) {
  left = oriented(left, options.left);
  right = oriented(right, options.right);
  if (left[1] != right[0] || result != Shape2{left[0], right[1]})
    throw Error(Code::Argument, concat(heddle::join(left, "x"), " times ", heddle::join(right, "x"),
                                       " does not give ", heddle::join(result, "x")));
}

void checkLength(const MemrefView &view, int64_t needed, const char *what) {
  if (needed < 0 || view.count() < needed)
    throw Error(Code::OutOfBounds, concat("the ", what, " need ", needed,
                                          " elements, but their memref has ", view.count()));
}

void checkLengths(const SparseMatrix &m) {
  if (std::min({m.rows, m.columns, m.blockRows - 1, m.blockColumns - 1}) < 0)
    throw Error(Code::Argument, "a sparse matrix cannot have negative sizes, or empty blocks");
  checkLength(m.values, m.entries * m.blockRows * m.blockColumns, "values");
  if (m.format == Format::TwoOfFour) {
    if (m.columns % 4 != 0)
      throw Error(Code::Argument, "the rows of a 2:4 matrix come in groups of four");
    return;
  }
  if (!m.major.element.isIntOrIndex() || !m.minor.element.isIntOrIndex())
    throw Error(Code::Argument, "the positions and coordinates of a sparse matrix are integers");
  checkLength(m.minor, m.entries * (m.format == Format::CooPairs ? 2 : 1), "coordinates");
  bool isCoo = m.format == Format::Coo || m.format == Format::CooPairs;
  checkLength(m.major, isCoo ? m.entries : (m.format == Format::Csc ? m.columns : m.rows) + 1,
              isCoo ? "coordinates" : "positions");
}

} // namespace

class SparseHandlers {
public:
  SparseHandlers(SparseOps &state, const Frame &frame, Stream stream)
      : state(state), frame(frame), stream(stream) {}

  void run(gpu::CreateDnTensorOp op) {
    ValueRange sizes = op.getDims();
    if (sizes.size() != 1 && sizes.size() != 2)
      throw Error(Code::Unsupported, "a dense tensor has one or two dimensions");
    DenseTensor tensor{buffer(op.getMemref()), number(sizes[0]),
                       sizes.size() == 2 ? number(sizes[1]) : 1};
    checkLength(tensor.values,
                std::min(tensor.rows, tensor.columns) < 0 ? -1 : tensor.rows * tensor.columns,
                "values");
    add(state.tensors, tensor);
  }

  void run(gpu::CreateCooOp op) { addMatrix(Format::Coo, op, op.getRowIdxs(), op.getColIdxs()); }
  void run(gpu::CreateCooAoSOp op) { addMatrix(Format::CooPairs, op, op.getIdxs(), op.getIdxs()); }
  void run(gpu::CreateCsrOp op) { addMatrix(Format::Csr, op, op.getRowPos(), op.getColIdxs()); }
  void run(gpu::CreateCscOp op) { addMatrix(Format::Csc, op, op.getColPos(), op.getRowIdxs()); }

  void run(gpu::CreateBsrOp op) {
    addChecked({Format::Bsr, number(op.getBrows()), number(op.getBcols()), number(op.getBnnz()),
                number(op.getRBlockSize()), number(op.getCBlockSize()), buffer(op.getBRowPos()),
                buffer(op.getBColIdxs()), buffer(op.getValues())});
  }

  void run(gpu::Create2To4SpMatOp op) {
    int64_t rows = number(op.getRows()), columns = number(op.getCols());
    addChecked({.format = Format::TwoOfFour,
                .rows = rows,
                .columns = columns,
                .entries = rows * columns,
                .values = buffer(op.getMemref()),
                .pruning = op.getPruneFlag()});
  }

  void run(gpu::SpGEMMCreateDescrOp) { add(state.products, state.library().beginSpGemm()); }
  void run(gpu::DestroyDnTensorOp op) {
    state.tensors.erase(find(state.tensors, op.getDnTensor()));
  }
  void run(gpu::DestroySpMatOp op) { state.matrices.erase(find(state.matrices, op.getSpmat())); }
  void run(gpu::SpGEMMDestroyDescrOp op) {
    state.products.erase(find(state.products, op.getDesc()));
  }

  void run(gpu::SpMVBufferSizeOp op) { reportSizes(spmv(op), op.getBufferSz()); }
  void run(gpu::SpMVOp op) { multiply(spmv(op), op.getBuffer()); }
  void run(gpu::SpMMBufferSizeOp op) { reportSizes(spmm(op), op.getBufferSzs()); }
  void run(gpu::SpMMOp op) { multiply(spmm(op), op.getBuffers()); }
  void run(gpu::SDDMMBufferSizeOp op) { reportSizes(sddmm(op), op.getBufferSz()); }
  void run(gpu::SDDMMOp op) { multiply(sddmm(op), op.getBuffer()); }

  void run(gpu::SpGEMMWorkEstimationOrComputeOp op) {
    MemrefView memory = buffer(op.getBuffer());
    int64_t bytes = number(op.getBufferSz());
    checkLength(memory, bytes < 0 ? -1 : llvm::divideCeil(bytes, memory.elementSize),
                "step's data");
    bool computes = op.getKind() == gpu::SpGEMMWorkEstimationOrComputeKind::COMPUTE;
    SpGemm &product = *find(state.products, op.getDesc())->second;
    frame.set(op.getBufferSzNew(),
              product.step(spgemm(op), computes, {memory.data(), size_t(bytes)}));
  }

  void run(gpu::SpGEMMCopyOp op) {
    checkLengths(matrix(op.getSpmatC()));
    find(state.products, op.getDesc())->second->copyResult(spgemm(op));
  }

  void run(gpu::SpMatGetSizeOp op) {
    const SparseMatrix &sparse = matrix(op.getSpmat());
    frame.set(op.getRows(), sparse.rows);
    frame.set(op.getCols(), sparse.columns);
    frame.set(op.getNnz(), sparse.entries);
  }

  void run(gpu::SetCsrPointersOp op) {
    SparseMatrix changed = csr(op.getSpmat());
    changed.major = buffer(op.getPositions());
    changed.minor = buffer(op.getCoordinates());
    changed.values = buffer(op.getValues());
    checkLengths(changed);
    matrix(op.getSpmat()) = changed;
  }

private:
  int64_t number(Value value) const { return frame.integer(value); }

  MemrefView buffer(Value value) const {
    MemrefView view = frame.memref(value);
    auto complex = dyn_cast<ComplexType>(view.element);
    if (!view.isDense() || !toElementType(complex ? complex.getElementType() : view.element))
      throw Error(Code::Argument, "the sparse ops take contiguous memrefs of numbers");
    if (view.count() > 0 && !state.device.memoryAt(view.data()))
      throw Error(Code::AddressSpace, "the sparse ops need memory from gpu.alloc");
    return view;
  }

  template <typename Table, typename Entry>
  void add(Table &table, Entry entry) {
    table.emplace(++state.lastHandle, std::move(entry));
    frame.set(frame.op()->getResult(0), state.lastHandle);
  }

  template <typename Table>
  typename Table::iterator find(Table &table, Value handle) const {
    auto found = table.find(frame.get<int64_t>(handle));
    if (found == table.end())
      throw Error(Code::UseAfterFree, "this handle has been destroyed");
    return found;
  }
  const DenseTensor &tensor(Value handle) const { return find(state.tensors, handle)->second; }
  SparseMatrix &matrix(Value handle) const { return find(state.matrices, handle)->second; }
  SparseMatrix &csr(Value handle) const {
    if (matrix(handle).format != Format::Csr)
      throw Error(Code::Argument, "this op takes only CSR matrices");
    return matrix(handle);
  }

  void addChecked(const SparseMatrix &sparse) {
    checkLengths(sparse);
    add(state.matrices, sparse);
  }

  template <typename Op>
  void addMatrix(Format format, Op op, Value major, Value minor) {
    addChecked({format, number(op.getRows()), number(op.getCols()), number(op.getNnz()), 1, 1,
                buffer(major), buffer(minor), buffer(op.getValues())});
  }

  template <typename Op>
  ProductOptions options(Op op) const {
    return {op.getModeA(), op.getModeB(), op.getComputeType(), stream};
  }

  template <typename Op>
  SparseProduct spmv(Op op) const {
    return {Kind::SpMV,
            matrix(op.getSpmatA()),
            tensor(op.getDnX()),
            tensor(op.getDnY()),
            {op.getModeA(), TransposeMode::NON_TRANSPOSE, op.getComputeType(), stream}};
  }
  template <typename Op>
  SparseProduct spmm(Op op) const {
    return {Kind::SpMM, matrix(op.getSpmatA()), tensor(op.getDnmatB()), tensor(op.getDnmatC()),
            options(op)};
  }
  template <typename Op>
  SparseProduct sddmm(Op op) const {
    return {Kind::SDDMM, matrix(op.getSpmatC()), tensor(op.getDnmatA()), tensor(op.getDnmatB()),
            options(op)};
  }
  template <typename Op>
  SpGemm::Operands spgemm(Op op) const {
    SpGemm::Operands operands{csr(op.getSpmatA()), csr(op.getSpmatB()), csr(op.getSpmatC()),
                              options(op)};
    checkShapes(shapeOf(operands.a), shapeOf(operands.b), shapeOf(operands.c), operands.options);
    return operands;
  }

  std::vector<int64_t> bufferSizes(const SparseProduct &product, size_t expectedCount) {
    Shape2 sparse = shapeOf(product.sparse), first = shapeOf(product.first),
           second = shapeOf(product.second);
    if (product.kind == Kind::SDDMM)
      checkShapes(first, second, sparse, product.options);
    else
      checkShapes(sparse, first, second, product.options);
    if (product.sparse.format == Format::TwoOfFour && product.kind != Kind::SpMM)
      throw Error(Code::Unsupported, "only gpu.spmm takes a 2:4 matrix");
    std::vector<int64_t> sizes = state.library().bufferSizes(product);
    if (sizes.size() != expectedCount)
      throw Error(Code::Argument, concat("a product with this matrix has ", sizes.size(),
                                         " buffers, not ", expectedCount));
    return sizes;
  }

  void reportSizes(const SparseProduct &product, ValueRange results) {
    for (auto [result, size] : llvm::zip(results, bufferSizes(product, results.size())))
      frame.set(result, size);
  }

  void multiply(const SparseProduct &product, ValueRange buffers) {
    SmallVector<void *> addresses;
    for (auto [value, size] : llvm::zip(buffers, bufferSizes(product, buffers.size()))) {
      MemrefView memory = buffer(value);
      checkLength(memory, llvm::divideCeil(size, memory.elementSize), "product's temporaries");
      addresses.push_back(memory.data());
    }
    state.library().multiply(product, addresses);
  }

  SparseOps &state;
  const Frame &frame;
  Stream stream;
};

SparseLibrary &SparseOps::library() {
  if (!lazyLibrary)
    lazyLibrary = device.name().starts_with("cuda") ? openCusparse(device) : openEigen(device);
  return *lazyLibrary;
}

void SparseOps::run(const Frame &frame, Stream stream) {
  using namespace gpu;
  TypeSwitch<Operation *>(frame.op())
      .Case<CreateDnTensorOp, CreateCooOp, CreateCooAoSOp, CreateCsrOp, CreateCscOp, CreateBsrOp,
            Create2To4SpMatOp, SpGEMMCreateDescrOp, DestroyDnTensorOp, DestroySpMatOp,
            SpGEMMDestroyDescrOp, SpMVBufferSizeOp, SpMVOp, SpMMBufferSizeOp, SpMMOp,
            SDDMMBufferSizeOp, SDDMMOp, SpGEMMWorkEstimationOrComputeOp, SpGEMMCopyOp,
            SpMatGetSizeOp, SetCsrPointersOp>(
          [&](auto op) { SparseHandlers(*this, frame, stream).run(op); });
}

bool isSparseOp(Operation *op) {
  auto isHandle = llvm::IsaPred<gpu::SparseDnTensorHandleType, gpu::SparseSpMatHandleType,
                                gpu::SparseSpGEMMOpHandleType>;
  return isa<gpu::AsyncOpInterface>(op) && !isa<gpu::LaunchFuncOp>(op) &&
         (llvm::any_of(op->getOperandTypes(), isHandle) ||
          llvm::any_of(op->getResultTypes(), isHandle));
}

} // namespace heddle

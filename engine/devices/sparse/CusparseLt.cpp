#include "devices/sparse/CusparseApi.h"

using namespace mlir;

namespace heddle {
namespace {

using Opaque = TwoOfFourLibrary::Opaque;

constexpr uint32_t kAlignment = 16;
constexpr int kHalfSparse = 0, kDefaultAlgorithm = 0, kPruneByStrips = 1;
constexpr int kComputeInI32 = 0, kComputeInF32 = 2;

/// The descriptors of one product.
class Plan {
public:
  Plan(const NvidiaLibrary &library, Opaque &handle, const SparseProduct &product)
      : library(library) {
    const SparseMatrix &sparse = product.sparse;
    library.call("cusparseLtStructuredDescriptorInit", &handle, &matrices[0], sparse.rows,
                 sparse.columns, sparse.columns, kAlignment, cudaDataType(sparse.values.element),
                 kRowMajorOrder, kHalfSparse);
    for (const DenseTensor *dense : {&product.first, &product.second})
      library.call("cusparseLtDenseDescriptorInit", &handle,
                   &matrices[dense == &product.first ? 1 : 2], dense->rows, dense->columns,
                   dense->columns, kAlignment, cudaDataType(dense->values.element), kRowMajorOrder);
    // Hopper sums 16-bit floats only in f32, and the others can too.
    library.call("cusparseLtMatmulDescriptorInit", &handle, &matmul, int(product.options.left),
                 int(product.options.right), &matrices[0], &matrices[1], &matrices[2], &matrices[2],
                 sparse.values.element.isInteger() ? kComputeInI32 : kComputeInF32);
    library.call("cusparseLtMatmulAlgSelectionInit", &handle, &algorithm, &matmul,
                 kDefaultAlgorithm);
    library.call("cusparseLtMatmulPlanInit", &handle, &plan, &matmul, &algorithm);
  }

  ~Plan() {
    ignoringErrors([&] {
      library.attempt("cusparseLtMatmulPlanDestroy", &plan);
      for (Opaque &matrix : matrices)
        library.attempt("cusparseLtMatDescriptorDestroy", &matrix);
      library.attempt("cusparseLtMatmulAlgSelectionDestroy", &algorithm);
    });
  }

  Opaque matmul, plan;

private:
  const NvidiaLibrary &library;
  std::array<Opaque, 3> matrices;
  Opaque algorithm;
};

} // namespace

TwoOfFourLibrary::TwoOfFourLibrary(DriverDevice &device)
    : library(device, {"cuSPARSELt", {"libcusparseLt.so.0", "libcusparseLt.so"}}) {
  library.call("cusparseLtInit", &handle);
}

TwoOfFourLibrary::~TwoOfFourLibrary() {
  ignoringErrors([&] { library.attempt("cusparseLtDestroy", &handle); });
}

std::vector<int64_t> TwoOfFourLibrary::bufferSizes(const SparseProduct &product) {
  Plan plan(library, handle, product);
  std::vector<int64_t> sizes(3);
  library.call("cusparseLtMatmulGetWorkspace", &handle, &plan.plan, &sizes[0]);
  library.call("cusparseLtSpMMACompressedSize", &handle, &plan.plan, &sizes[1], &sizes[2]);
  return sizes;
}

void TwoOfFourLibrary::multiply(const SparseProduct &product, ArrayRef<void *> buffers) {
  Plan plan(library, handle, product);
  Stream stream = product.options.stream;
  void *values = product.sparse.values.data();
  void *workspace = buffers[0], *compressed = buffers[1], *scratch = buffers[2];
  // What pruning leaves is 2:4, so PRUNE_AND_CHECK has nothing more to find.
  if (product.sparse.pruning != gpu::Prune2To4SpMatFlag::NONE)
    library.call("cusparseLtSpMMAPrune", &handle, &plan.matmul, values, values, kPruneByStrips,
                 stream);
  library.call("cusparseLtSpMMACompress", &handle, &plan.plan, values, compressed, scratch, stream);
  float one = 1;
  void *result = product.second.values.data();
  library.call("cusparseLtMatmul", &handle, &plan.plan, &one, compressed,
               product.first.values.data(), &one, result, result, workspace, &stream, int32_t(1));
}

} // namespace heddle

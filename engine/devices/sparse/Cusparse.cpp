#include "devices/sparse/CusparseApi.h"
#include "dialects/ElementTypes.h"
#include "strings/Text.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace heddle {
namespace {

using Format = SparseMatrix::Format;
using Kind = SparseProduct::Kind;
using Handle = std::shared_ptr<void>;

constexpr int kZeroBased = 0;
constexpr int kDefaultAlgorithm = 0;

/// cusparseIndexType_t
int indexType(const MemrefView &view) {
  return view.elementSize == 2 ? 1 : view.elementSize == 4 ? 2 : 3;
}

/// 1 in a product's compute type, with room for an imaginary part.
std::array<uint64_t, 2> oneOf(Type type) {
  auto complex = dyn_cast<ComplexType>(type);
  return {encode(*toElementType(complex ? complex.getElementType() : type), 1), 0};
}

/// The library's handle, and its descriptors of Heddle's.
class Cusparse : public NvidiaLibrary {
public:
  explicit Cusparse(DriverDevice &device)
      : NvidiaLibrary(device, {"cuSPARSE",
                               {"libcusparse.so.12", "libcusparse.so",
                                "/usr/local/cuda/lib64/libcusparse.so"}}),
        handle(create("cusparseCreate", "cusparseDestroy")) {}

  void *onStream(Stream stream) const {
    call("cusparseSetStream", handle.get(), stream);
    return handle.get();
  }

  template <typename... Arguments>
  Handle create(const char *constructor, const char *destructor, Arguments... arguments) const {
    void *made = nullptr;
    call(constructor, &made, arguments...);
    return {made, [this, destructor](void *owned) { attempt(destructor, owned); }};
  }

  Handle describe(const DenseTensor &tensor, bool isVector) const {
    int type = cudaDataType(tensor.values.element);
    return isVector
               ? create("cusparseCreateDnVec", "cusparseDestroyDnVec", tensor.rows,
                        tensor.values.data(), type)
               : create("cusparseCreateDnMat", "cusparseDestroyDnMat", tensor.rows, tensor.columns,
                        tensor.columns, tensor.values.data(), type, kRowMajorOrder);
  }

  Handle describe(const SparseMatrix &m) const {
    const char *destroy = "cusparseDestroySpMat";
    int type = cudaDataType(m.values.element);
    if (m.format == Format::CooPairs)
      return describePairs(m);
    if (m.format == Format::Coo)
      return create("cusparseCreateCoo", destroy, m.rows, m.columns, m.entries, m.major.data(),
                    m.minor.data(), m.values.data(), indexType(m.minor), kZeroBased, type);
    if (m.format == Format::Bsr)
      return create("cusparseCreateBsr", destroy, m.rows, m.columns, m.entries, m.blockRows,
                    m.blockColumns, m.major.data(), m.minor.data(), m.values.data(),
                    indexType(m.major), indexType(m.minor), kZeroBased, type, kRowMajorOrder);
    return create(m.format == Format::Csr ? "cusparseCreateCsr" : "cusparseCreateCsc", destroy,
                  m.rows, m.columns, m.entries, m.major.data(), m.minor.data(), m.values.data(),
                  indexType(m.major), indexType(m.minor), kZeroBased, type);
  }

private:
  /// cuSPARSE dropped this format in CUDA 12, so it gets a copy with the rows before the columns.
  Handle describePairs(SparseMatrix matrix) const {
    std::vector<int64_t> pairs = readIndices(device, matrix.minor, 2 * matrix.entries);
    std::vector<int64_t> split(pairs.size());
    for (auto [at, index] : llvm::enumerate(pairs))
      split[at % 2 * matrix.entries + at / 2] = index;
    size_t bytes = split.size() * sizeof(int64_t);
    Handle memory(device.allocate(bytes, Memory::Device),
                  [this](void *owned) { ignoringErrors([&] { device.deallocate(owned); }); });
    device.copy(memory.get(), split.data(), bytes, nullptr);
    device.synchronize();
    matrix.format = Format::Coo;
    matrix.major = MemrefView::dense(IndexType::get(matrix.values.element.getContext()), {});
    matrix.major.aligned = static_cast<std::byte *>(memory.get());
    matrix.minor = matrix.major;
    matrix.minor.offset = matrix.entries;
    auto both = std::make_shared<std::pair<Handle, Handle>>(memory, describe(matrix));
    return {both, both->second.get()};
  }

  Handle handle;
};

class CusparseSpGemm : public SpGemm {
public:
  explicit CusparseSpGemm(const Cusparse &library)
      : library(library),
        state(library.create("cusparseSpGEMM_createDescr", "cusparseSpGEMM_destroyDescr")) {}

  int64_t step(const Operands &operands, bool computes, std::span<std::byte> buffer) override {
    size_t bytes = buffer.size();
    run(computes ? "cusparseSpGEMM_compute" : "cusparseSpGEMM_workEstimation", operands, &bytes,
        buffer.empty() ? nullptr : buffer.data());
    int64_t rows = 0, columns = 0;
    library.call("cusparseSpMatGetSize", c.get(), &rows, &columns, &operands.c.entries);
    return bytes;
  }

  void copyResult(const Operands &operands) override {
    if (!c)
      throw Error(Code::Argument, "gpu.spgemm_copy comes after the COMPUTE step of its product");
    library.call("cusparseCsrSetPointers", c.get(), operands.c.major.data(),
                 operands.c.minor.data(), operands.c.values.data());
    run("cusparseSpGEMM_copy", operands);
  }

private:
  template <typename... Rest>
  void run(const char *name, const Operands &operands, Rest... rest) {
    if (!c) {
      a = library.describe(operands.a);
      b = library.describe(operands.b);
      c = library.describe(operands.c);
    }
    const ProductOptions &options = operands.options;
    int type = cudaDataType(options.computeType);
    std::array<uint64_t, 2> one = oneOf(options.computeType), zero{};
    library.call(name, library.onStream(options.stream), int(options.left), int(options.right),
                 &one, a.get(), b.get(), &zero, c.get(), type, kDefaultAlgorithm, state.get(),
                 rest...);
  }

  const Cusparse &library;
  Handle state, a, b, c;
};

class CusparseLibrary : public SparseLibrary {
public:
  explicit CusparseLibrary(DriverDevice &device) : library(device) {}

  std::vector<int64_t> bufferSizes(const SparseProduct &product) override {
    if (product.sparse.format == Format::TwoOfFour)
      return twoOfFour().bufferSizes(product);
    size_t bytes = 0;
    run(product, "_bufferSize", &bytes);
    return {int64_t(bytes)};
  }

  void multiply(const SparseProduct &product, ArrayRef<void *> buffers) override {
    if (product.sparse.format == Format::TwoOfFour)
      twoOfFour().multiply(product, buffers);
    else
      run(product, "", buffers.front());
  }

  std::unique_ptr<SpGemm> beginSpGemm() override {
    return std::make_unique<CusparseSpGemm>(library);
  }

private:
  TwoOfFourLibrary &twoOfFour() {
    if (!lazyTwoOfFour)
      lazyTwoOfFour = std::make_unique<TwoOfFourLibrary>(library.device);
    return *lazyTwoOfFour;
  }

  /// A product and the query of its buffer differ only in their last argument.
  void run(const SparseProduct &product, const char *suffix, void *last) {
    const ProductOptions &options = product.options;
    bool onVectors = product.kind == Kind::SpMV;
    Handle sparse = library.describe(product.sparse);
    Handle first = library.describe(product.first, onVectors);
    Handle second = library.describe(product.second, onVectors);
    int type = cudaDataType(options.computeType);
    std::array<uint64_t, 2> one = oneOf(options.computeType);
    void *handle = library.onStream(options.stream);
    if (onVectors)
      return library.call(concat("cusparseSpMV", suffix).c_str(), handle, int(options.left), &one,
                          sparse.get(), first.get(), &one, second.get(), type, kDefaultAlgorithm,
                          last);
    bool samples = product.kind == Kind::SDDMM;
    std::array in = samples ? std::array{first.get(), second.get(), sparse.get()}
                            : std::array{sparse.get(), first.get(), second.get()};
    library.call(concat(samples ? "cusparseSDDMM" : "cusparseSpMM", suffix).c_str(), handle,
                 int(options.left), int(options.right), &one, in[0], in[1], &one, in[2], type,
                 kDefaultAlgorithm, last);
  }

  Cusparse library;
  std::unique_ptr<TwoOfFourLibrary> lazyTwoOfFour;
};

} // namespace

void NvidiaLibrary::check(const char *name, int status) {
  constexpr int kInvalidValue = 3, kNotSupported = 10;
  if (status == kInvalidValue || status == kNotSupported)
    throw Error(Code::Unsupported,
                concat(name, " does not take this combination of formats, types and sizes"));
  if (status != 0)
    throw Error(Code::Device, concat(name, " failed with status ", status));
}

int cudaDataType(Type type) {
  static const std::map<std::string, int> numbers = {
      {"f32", 0},  {"f64", 1},   {"f16", 2},          {"i8", 3},           {"complex<f32>", 4},
      {"i32", 10}, {"bf16", 14}, {"complex<f64>", 5}, {"complex<f16>", 6}, {"complex<bf16>", 15}};
  std::string name = llvm::formatv("{0}", type);
  auto found = numbers.find(name);
  if (found == numbers.end())
    throw Error(Code::Unsupported, "cuSPARSE has no " + name);
  return found->second;
}

std::unique_ptr<SparseLibrary> openCusparse(Device &device) {
  return std::make_unique<CusparseLibrary>(dynamic_cast<DriverDevice &>(device));
}

} // namespace heddle

#include "Functions.h"
#include "strings/Text.h"

#include <dlpack/dlpack.h>

// Debian 12 has a dlpack.h from before version 1.
#ifndef DLPACK_MAJOR_VERSION
struct DLManagedTensorVersioned {
  struct {
    uint32_t major, minor;
  } version;
  void *manager_ctx;
  void (*deleter)(DLManagedTensorVersioned *self);
  uint64_t flags;
  DLTensor dl_tensor;
};
#endif

using namespace heddle;
using namespace heddle::capi;

namespace {

/// The 8-bit floats came with 1.1.
constexpr uint32_t kMajorVersion = 1, kMinorVersion = 1;
constexpr uint64_t kReadOnlyFlag = 1;

struct Format {
  ElementType type;
  /// DLDataTypeCode. Those from 6 on are newer than some systems' dlpack.h.
  uint8_t code;
};

// DLPack packs types narrower than a byte, and Heddle does not, so they are missing.
using enum ElementType;
constexpr Format kFormats[] = {
    {I8, kDLInt},     {I16, kDLInt},   {I32, kDLInt},     {I64, kDLInt},   {U8, kDLUInt},
    {U16, kDLUInt},   {U32, kDLUInt},  {U64, kDLUInt},    {F16, kDLFloat}, {F32, kDLFloat},
    {TF32, kDLFloat}, {F64, kDLFloat}, {BF16, kDLBfloat}, {I1, 6},         {F8E4M3FN, 10},
    {F8E4M3FNUZ, 11}, {F8E5M2, 12},    {F8E5M2FNUZ, 13},  {F8E8M0FNU, 14}};

ElementType elementTypeOf(DLDataType given) {
  for (auto [type, code] : kFormats)
    if (code == given.code && storageBytes(type) * 8 == given.bits && given.lanes == 1)
      return type;
  throw Error(Code::Unsupported,
              concat("Heddle has no arrays of DLPack type code ", int(given.code), " with ",
                     int(given.bits), " bits and ", given.lanes, " lanes"));
}

/// Empty for host memory.
std::string gpuOf(DLDevice device) {
  switch (int kind = std::bit_cast<int>(device.device_type)) {
  case kDLCPU:
  case kDLCUDAHost:
  case kDLROCMHost:
    return "";
  case kDLCUDA:
  case kDLCUDAManaged:
    return "cuda:" + std::to_string(device.device_id);
  case kDLROCM:
    return "hip:" + std::to_string(device.device_id);
  default:
    throw Error(Code::Unsupported,
                concat("Heddle cannot use the memory of DLPack device type ", kind));
  }
}

bool isRowMajor(const DLTensor &tensor) {
  int64_t expected = 1;
  for (int axis = tensor.ndim; tensor.strides && axis-- > 0; expected *= tensor.shape[axis])
    if (tensor.shape[axis] > 1 && tensor.strides[axis] != expected)
      return false;
  return true;
}

std::shared_ptr<Array> describe(const DLTensor &given) {
  if (given.ndim < 0 || (given.ndim > 0 && !given.shape))
    throw Error(Code::Argument, "the tensor has no shape");
  std::string device = gpuOf(given.device);
  auto imported = std::make_shared<Array>(elementTypeOf(given.dtype),
                                          std::vector(given.shape, given.shape + given.ndim));
  if (!isRowMajor(given))
    imported->strides.assign(given.strides, given.strides + given.ndim);
  imported->device = std::move(device);
  if (imported->count)
    required(static_cast<char *>(given.data), "tensor->dl_tensor.data");
  // A GPU would fault, and take the caller's context with it.
  if (size_t size = storageBytes(imported->type);
      !imported->device.empty() && imported->count &&
      (std::bit_cast<uintptr_t>(given.data) + given.byte_offset) % size)
    throw Error(Code::Misaligned,
                concat("the tensor's address is not a multiple of its elements' ", size, " bytes"));
  imported->borrowed = {std::shared_ptr<void>(),
                        static_cast<std::byte *>(given.data) + given.byte_offset};
  return imported;
}

template <typename Managed>
heddle_array *borrow(heddle_session *session, Managed *tensor) {
  sessionOf(session, "session");
  std::shared_ptr<Array> imported = describe(tensor->dl_tensor);
  auto *handle = new heddle_array{session->session, imported};
  imported->borrowed = {imported->borrowed.get(), [tensor](std::byte *) {
                          if (tensor->deleter)
                            tensor->deleter(tensor);
                        }};
  return handle;
}

template <typename Managed>
struct Export {
  Export(std::shared_ptr<Array> shared, void *data, DLDataType type)
      : array(std::move(shared)), tensor{.dl_tensor = {.data = array->count ? data : nullptr,
                                                       .device = {kDLCPU, 0},
                                                       .ndim = int(array->shape.size()),
                                                       .dtype = type,
                                                       .shape = array->shape.data(),
                                                       .strides = array->strides.data()}} {
    ++array->exports;
    array->wasExposed = true;
  }
  ~Export() { --array->exports; }

  std::shared_ptr<Array> array;
  Managed tensor;
};

template <typename Managed>
Managed *share(heddle_array *array) {
  Session &session = enter(array, "array");
  Array &source = *array->array;
  const Format *format = std::ranges::find(kFormats, source.type, &Format::type);
  if (format == std::end(kFormats))
    throw Error(Code::Unsupported, concat("DLPack has no unpacked ", typeName(source.type)));
  auto *data = const_cast<std::byte *>(session.read(source));
  DLDataType type{format->code, uint8_t(storageBytes(source.type) * 8), 1};
  auto exported = std::make_unique<Export<Managed>>(array->array, data, type);
  Managed &tensor = exported->tensor;
  tensor.deleter = [](Managed *self) { delete static_cast<Export<Managed> *>(self->manager_ctx); };
  tensor.manager_ctx = exported.release();
  return &tensor;
}

} // namespace

std::shared_ptr<Array> capi::lentTensor(const void *tensors, size_t index) {
  return describe((&required(static_cast<const DLTensor *>(tensors), "tensors"))[index]);
}

heddle_error *heddle_array_from_dlpack(heddle_session *session, DLManagedTensor *tensor,
                                       heddle_array **array) {
  return guarded([&] {
    heddle_array *&out = result(array, "array");
    out = borrow(session, &required(tensor, "tensor"));
  });
}

heddle_error *heddle_array_from_dlpack_versioned(heddle_session *session,
                                                 DLManagedTensorVersioned *tensor,
                                                 heddle_array **array) {
  return guarded([&] {
    heddle_array *&out = result(array, "array");
    if (auto [major, minor] = required(tensor, "tensor").version; major != kMajorVersion)
      throw Error(Code::Unsupported, concat("the tensor is of DLPack ", major, ".", minor,
                                            ", and Heddle reads ", kMajorVersion, ".x"));
    out = borrow(session, tensor);
    out->array->isReadOnly = tensor->flags & kReadOnlyFlag;
  });
}

heddle_error *heddle_array_to_dlpack(heddle_array *array, DLManagedTensor **tensor) {
  return guarded([&] {
    DLManagedTensor *&out = result(tensor, "tensor");
    if (required(array, "array").array->isReadOnly)
      throw Error(Code::Unsupported, "only DLPack's versioned form can say that it is read-only");
    out = share<DLManagedTensor>(array);
  });
}

heddle_error *heddle_array_to_dlpack_versioned(heddle_array *array,
                                               DLManagedTensorVersioned **tensor) {
  return guarded([&] {
    DLManagedTensorVersioned *&out = result(tensor, "tensor");
    out = share<DLManagedTensorVersioned>(array);
    out->version = {kMajorVersion, kMinorVersion};
    out->flags = array->array->isReadOnly ? kReadOnlyFlag : 0;
  });
}

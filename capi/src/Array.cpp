#include "Handles.h"
#include "strings/Text.h"

#include <cstring>

using namespace heddle;
using namespace heddle::capi;

namespace {

ElementType elementTypeNamed(const std::string &name) {
  std::vector<std::string> names{"index"};
  for (ElementType type : allElementTypes()) {
    if (toLower(name) == toLower(typeName(type)))
      return type;
    names.emplace_back(typeName(type));
  }
  if (toLower(name) == "index")
    return ElementType::I64;
  throw Error(Code::UnknownName,
              concat("there is no element type '", name, "'", didYouMean(name, names)));
}

void checkRange(const Array &array, size_t first, size_t count, const double *values) {
  if (first > array.count || count > array.count - first)
    throw Error(Code::Argument, concat(count, " elements from ", first, " on are not all inside ",
                                       array.description(), ", which has ", array.count));
  if (count)
    required(values, "values");
}

} // namespace

heddle_error *heddle_array_create(heddle_session *session, const char *type, size_t rank,
                                  const int64_t *shape, heddle_array **array) {
  return guarded([&] {
    heddle_array *&out = result(array, "array");
    if (rank)
      required(shape, "shape");
    auto created =
        enter(session, "session")
            .createArray(elementTypeNamed(&required(type, "type")), {shape, shape + rank});
    out = new heddle_array{session->session, std::move(created)};
  });
}

heddle_error *heddle_array_borrow(heddle_session *session, const heddle_memory *memory,
                                  heddle_array **array) {
  return guarded([&] {
    heddle_array *&out = result(array, "array");
    sessionOf(session, "session");
    heddle_memory given = withDefaults(&required(memory, "memory"));
    if (given.rank)
      required(given.shape, "memory->shape");
    auto view = std::make_shared<Array>(elementTypeNamed(&required(given.type, "memory->type")),
                                        std::vector(given.shape, given.shape + given.rank));
    if (given.strides)
      view->strides.assign(given.strides, given.strides + given.rank);
    static std::byte nothing;
    auto *data = static_cast<std::byte *>(given.data);
    view->borrowed = {view->count ? &required(data, "memory->data") : &nothing, [](std::byte *) {}};
    view->mustNotChange = given.read_only;
    out = new heddle_array{session->session, std::move(view)};
  });
}

void heddle_array_destroy(heddle_array *array) { delete array; }

heddle_error *heddle_array_set_name(heddle_array *array, const char *name) {
  return guarded([&] { required(array, "array").array->name = orEmpty(name); });
}

const char *heddle_array_type(const heddle_array *array) {
  return array ? typeName(array->array->type) : "";
}

size_t heddle_array_rank(const heddle_array *array) {
  return array ? array->array->shape.size() : 0;
}

const int64_t *heddle_array_shape(const heddle_array *array) {
  return array ? array->array->shape.data() : nullptr;
}

size_t heddle_array_count(const heddle_array *array) { return array ? array->array->count : 0; }

size_t heddle_array_element_size(const heddle_array *array) {
  return array ? storageBytes(array->array->type) : 0;
}

void *heddle_array_device_address(const heddle_array *array) {
  return array && !array->array->device.empty() ? array->array->data() : nullptr;
}

heddle_error *heddle_array_read(heddle_array *array, const void **data) {
  return guarded([&] {
    const void *&out = result(data, "data");
    out = enter(array, "array").read(*array->array);
  });
}

heddle_error *heddle_array_write(heddle_array *array, void **data) {
  return guarded([&] {
    void *&out = result(data, "data");
    out = enter(array, "array").write(*array->array);
  });
}

heddle_error *heddle_array_get(heddle_array *array, size_t first, size_t count, double *values) {
  return guarded([&] {
    Session &session = enter(array, "array");
    Array &source = *array->array;
    checkRange(source, first, count, values);
    size_t size = storageBytes(source.type);
    const std::byte *element = session.read(source) + first * size;
    for (size_t index = 0; index < count; ++index, element += size) {
      uint64_t bits = 0;
      std::memcpy(&bits, element, size);
      values[index] = decode(source.type, bits);
    }
  });
}

heddle_error *heddle_array_set(heddle_array *array, size_t first, size_t count,
                               const double *values) {
  return guarded([&] {
    Session &session = enter(array, "array");
    Array &destination = *array->array;
    checkRange(destination, first, count, values);
    size_t size = storageBytes(destination.type);
    std::byte *element = session.write(destination) + first * size;
    for (size_t index = 0; index < count; ++index, element += size) {
      uint64_t bits = encode(destination.type, values[index]);
      std::memcpy(element, &bits, size);
    }
  });
}

// NumPy's .npy and Hugging Face's .safetensors. A bad file is a Failure that says what is wrong.
#pragma once

#include "data/Array.h"

#include <map>

namespace repl {

/// What a .safetensors file says of a tensor, besides its elements.
struct TensorLabel {
  /// Its own name. A saved session keeps it under its variable's instead.
  std::string name;
  /// The file's `__metadata__`, without Heddle's keys. Null if that leaves none.
  std::shared_ptr<const Json> metadata;
};

struct Tensor {
  Array array;
  TensorLabel label;
};
/// By their keys in the file.
using Tensors = std::map<std::string, Tensor>;

/// Numbers are converted to `type`, if that is given; with `areBits`, their bits are read as it.
/// NumPy has no bf16 or 8-bit floats, and saves those of ml_dtypes as raw bytes, which are always
/// bits. Two raw bytes are bf16 by default, and one needs a `type`.
Array readNpy(heddle_session *session, const std::string &path, const std::string &type = "",
              bool areBits = false);
void writeNpy(const std::string &path, const Array &array);

/// All tensors, or only the one called `name`.
Tensors readSafetensors(heddle_session *session, const std::string &path,
                        const std::string &name = "");
void writeSafetensors(const std::string &path, const Tensors &tensors);

/// The bytes that a shape takes, or nothing if that is negative or overflows.
std::optional<uint64_t> bytesOf(const Shape &shape, uint64_t elementSize);

/// For a file that holds less than it claims: throws [input-limit] if no array may be that large.
void requireWithinLimit(heddle_session *session, const std::string &type, const Shape &shape);

} // namespace repl

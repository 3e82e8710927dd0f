// NumPy's .npy and Hugging Face's .safetensors. A bad file is a Failure that says what is wrong.
#pragma once

#include "data/Array.h"

#include <map>

namespace repl {

using NamedArrays = std::map<std::string, Array>;

/// NumPy has no bf16 or 8-bit floats, and saves those of ml_dtypes as raw bytes. Two raw bytes are
/// read as bf16; `rawType` says otherwise, and is needed for one.
Array readNpy(heddle_session *session, const std::string &path, const std::string &rawType = "");
void writeNpy(const std::string &path, const Array &array);

/// All tensors, or only the one called `name`.
NamedArrays readSafetensors(heddle_session *session, const std::string &path,
                            const std::string &name = "");
void writeSafetensors(const std::string &path, const NamedArrays &arrays);

/// The bytes that a shape takes, or nothing if that is negative or overflows.
std::optional<uint64_t> bytesOf(const Shape &shape, uint64_t elementSize);

/// For a file that holds less than it claims: throws [input-limit] if no array may be that large.
void requireWithinLimit(heddle_session *session, const std::string &type, const Shape &shape);

} // namespace repl

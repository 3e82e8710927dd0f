#include "hardware/Ladder.h"

#include "Handles.h"
#include "strings/Text.h"

#include <cstring>

using namespace heddle;
using namespace heddle::capi;

namespace {

void require(bool holds, const std::string &message) {
  if (!holds)
    throw Error(Code::Argument, message);
}

/// With the defaults filled in.
heddle_ladder_options checked(heddle_ladder_options options, const Array &matrix) {
  int &operand = options.operand_bits, &packed = options.packed_bits;
  operand = operand ? operand : bitWidth(matrix.type);
  packed = packed ? packed : operand;
  require(options.kind >= 0 && options.kind <= 3, "a Ladder kind is 0, 1, 2 or 3");
  require(operand == 4 || operand == 8 || operand == 16 || operand == 32,
          concat("an operand has 4, 8, 16 or 32 bits, not ", operand));
  if (packed == 4 || packed == 2 || packed == 1)
    require(!isFloat(matrix.type),
            concat("only integers can be packed, not ", typeName(matrix.type)));
  else
    require(packed == operand && operand == bitWidth(matrix.type),
            concat("elements of ", typeName(matrix.type), " cannot be stored in ", packed,
                   " bits for an operand of ", operand, "; pack them to 4, 2 or 1, or cast them"));
  require(packed == operand || options.kind == 0 || options.kind == 3,
          "ldmatrix would hand packed values to the wrong lanes: use kind 0 or 3");
  require(!options.interleave || (packed < operand && operand >= 8),
          "only values that are to be widened can be interleaved");

  require(matrix.shape.size() == 2 && matrix.count > 0 && matrix.count <= INT32_MAX,
          concat(matrix.description(), " is not a matrix of 1 to ", INT32_MAX, " elements"));
  int64_t rows = options.kind ? 16 : 1;
  int64_t depth =
      options.kind ? 256 / operand : std::max((options.interleave ? 32 : 8) / packed, 1);
  require(matrix.shape[0] % rows == 0 && matrix.shape[1] % depth == 0,
          concat(matrix.description(), " does not divide into tiles of ", rows, "x", depth));
  return options;
}

Shape storedShape(const heddle_ladder_options &options, const Shape &shape) {
  int64_t perByte = std::max(8 / options.packed_bits, 1), depth = 256 / options.operand_bits;
  if (options.kind == 0)
    return {shape[0], shape[1] / perByte};
  if (options.packed_bits < options.operand_bits)
    return {shape[0] / 16, shape[1] / depth, 16 * depth / perByte};
  return {shape[0] / 16, shape[1] / depth, 16, depth / perByte};
}

} // namespace

heddle_error *heddle_array_ladder(heddle_array *matrix, const heddle_ladder_options *options,
                                  heddle_array **permuted) {
  return guarded([&] {
    heddle_array *&out = result(permuted, "result");
    Session &session = enter(matrix, "matrix");
    Array &source = *matrix->array;
    heddle_ladder_options given = checked(withDefaults(options), source);
    int bits = given.packed_bits;
    auto target = session.createArray(bits < 8 ? ElementType::I8 : source.type,
                                      storedShape(given, source.shape));

    // An offset is a sum over the digits, so it is the row's plus the column's.
    int64_t rows = source.shape[0], depth = source.shape[1];
    Layout layout = LadderOrder{given.kind, !given.is_a, given.operand_bits}.layout(rows, depth);
    std::vector<int64_t> columnOffsets;
    for (int64_t k = 0; k < depth; ++k)
      columnOffsets.push_back(layout.offsetOf(Coordinates{0, k}));

    size_t size = storageBytes(source.type);
    const std::byte *element = session.read(source);
    std::byte *stored = session.write(*target);
    for (int64_t row = 0; row < rows; ++row)
      for (int64_t k = 0, start = layout.offsetOf(Coordinates{row, 0}); k < depth;
           ++k, element += size) {
        int64_t offset = start + columnOffsets[k];
        if (bits >= 8) {
          std::memcpy(stored + offset * size, element, size);
          continue;
        }
        uint64_t raw = 0;
        std::memcpy(&raw, element, size);
        if (double value = decode(source.type, raw);
            value < -(1 << (bits - 1)) || value >= 1 << bits)
          throw Error(Code::Argument,
                      concat("element [", row, ", ", k, "] of ", source.description(), " is ",
                             value, ", which does not fit in ", bits, " bits"));
        int64_t position = packedBitPosition(offset, bits, given.interleave, given.operand_bits);
        stored[position / 8] |= std::byte((raw & ((1 << bits) - 1)) << position % 8);
      }
    out = new heddle_array{matrix->session, std::move(target)};
  });
}

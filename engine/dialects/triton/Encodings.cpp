// From each #ttg encoding to its bases, and so to a Layout.
//
// An encoding gives the bases of one tile, which is then fitted to the tensor. For
//
//     blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1,
//     0]}>
//
// the registers take columns 1 and 2, the lanes columns 4 to 16 and then rows 1 and 2, and the
// warps rows 4 and 8: a tile of 16x32. A tensor of 8x64 adds a register for column 32, and turns
// the warps' row 8 into a copy.
#include "dialects/triton/TritonGpu.h"
#include "layout/Bases.h"
#include "strings/Text.h"
#include "support/Diagnostic.h"

#include <bit>

using namespace mlir;

namespace heddle::ttg {
namespace {

using enum Axis;
constexpr int64_t kLargestNumber = 1 << 24;

/// The fields of an encoding, checked as they are read.
class Fields {
public:
  explicit Fields(EncodingAttr encoding) : encoding(encoding) {}

  StringRef kind() const { return encoding.getKind(); }
  bool has(StringRef key) const { return bool(encoding[key]); }
  bool flag(StringRef key) const { return has(key) && get<BoolAttr>(key).getValue(); }
  int64_t number(StringRef key) const { return numberIn(get<Attribute>(key), key); }
  Shape numbers(StringRef key) const { return numbersIn(get<Attribute>(key), key); }
  Fields parent() const { return Fields(get<EncodingAttr>("parent")); }

  int64_t power(StringRef key) const { return checkedPowers({number(key)}, key).front(); }

  /// One for each of `rank` dimensions.
  Shape powers(StringRef key, size_t rank) const {
    Shape all = checkedPowers(numbers(key), key);
    require(all.size() == rank, key, concat("needs ", counted(rank, "number")));
    return all;
  }

  Shape order() const {
    Shape order = numbers("order"), dims(order.size());
    std::iota(dims.begin(), dims.end(), 0);
    require(!order.empty() && std::ranges::is_permutation(order, dims), "order",
            "needs each dimension once");
    return order;
  }

  /// Under `key`, or under `part` of that dictionary. None if it is absent.
  std::vector<Coordinates> bases(StringRef key, size_t rank, StringRef part = "") const {
    Attribute list = part.empty() || !has(key) ? encoding[key] : get<DictionaryAttr>(key).get(part);
    require(!list || isa<ArrayAttr>(list), key, "needs a list of bases");
    std::vector<Coordinates> all;
    for (Attribute basis : list ? cast<ArrayAttr>(list).getValue() : ArrayRef<Attribute>())
      require(all.emplace_back(numbersIn(basis, key)).size() == rank && all.size() < 32, key,
              concat("needs bases of ", counted(rank, "number"), ", and fewer than 32"));
    return all;
  }

  /// The number of dimensions that it is made for.
  size_t rank() const {
    if (has("parent"))
      return std::max<size_t>(parent().rank() - (kind() == "slice"), 1);
    for (StringRef key : {"order", "warpsPerCTA"})
      if (has(key))
        return numbers(key).size();
    auto tiles = dyn_cast_or_null<DictionaryAttr>(encoding["ctaLayout"]);
    for (NamedAttribute field : tiles ? tiles.getValue() : encoding.getFields())
      if (auto list = dyn_cast<ArrayAttr>(field.getValue());
          list && !list.empty() && isa<ArrayAttr>(list[0]))
        return cast<ArrayAttr>(list[0]).size();
    return has("rank") ? number("rank") : 2;
  }

  void require(bool holds, StringRef key, const std::string &problem) const {
    if (!holds)
      throw Error(Code::InvalidIr,
                  concat("'", key.str(), "' of #ttg.", kind().str(), " ", problem));
  }

  [[noreturn]] void unsupported(const std::string &form = "") const {
    throw Error(Code::Unsupported, concat("Heddle has no layout for #ttg.", kind().str(), form));
  }

  EncodingAttr encoding;

private:
  template <typename Attr>
  Attr get(StringRef key) const {
    require(has(key), key, "is missing");
    auto value = dyn_cast<Attr>(encoding[key]);
    require(bool(value), key, "has the wrong kind of value");
    return value;
  }

  int64_t numberIn(Attribute value, StringRef key) const {
    auto number = dyn_cast<IntegerAttr>(value);
    require(number && number.getValue().ule(kLargestNumber), key,
            concat("needs numbers from 0 to ", kLargestNumber));
    return number.getValue().getZExtValue();
  }

  Shape numbersIn(Attribute value, StringRef key) const {
    require(isa<ArrayAttr>(value), key, "needs a list");
    Shape all;
    for (Attribute each : cast<ArrayAttr>(value))
      all.push_back(numberIn(each, key));
    return all;
  }

  Shape checkedPowers(Shape all, StringRef key) const {
    for (int64_t each : all)
      require(std::has_single_bit(uint64_t(each)), key, concat("has ", each, ", no power of two"));
    return all;
  }
};

/// Bases that are added one after another, each twice as far along its dimension as the last.
struct Tile {
  explicit Tile(size_t rank) : covered(rank, 1) {}

  /// A negative `dim` gives copies.
  Tile &add(Axis axis, int64_t dim, int64_t count) {
    for (; count > 1; count /= 2) {
      Coordinates &basis = bases[size_t(axis)].emplace_back(covered.size());
      if (dim >= 0)
        basis[dim] = std::exchange(covered[dim], std::min(2 * covered[dim], int64_t(1) << 40));
    }
    return *this;
  }

  /// Along `shared`, the places hold copies.
  Tile &add(Axis axis, const Shape &counts, const Shape &order, int64_t shared = -1) {
    for (int64_t dim : order)
      add(axis, dim == shared ? -1 : dim, counts[dim]);
    return *this;
  }

  /// Bases that count in tiles of what is covered so far.
  void addInTiles(Axis axis, const std::vector<Coordinates> &given, const Shape &tile) {
    for (Coordinates basis : given) {
      for (size_t dim = 0; dim < basis.size(); ++dim) {
        basis[dim] *= tile[dim];
        covered[dim] = std::max<int64_t>(covered[dim], 2 * std::bit_floor(uint64_t(basis[dim])));
      }
      bases[size_t(axis)].push_back(basis);
    }
  }

  /// Repeats it along `axis` until it covers `shape`, and makes copies of what reaches further.
  Bases fit(const Shape &shape, const Shape &order, Axis axis = Register) {
    for (int64_t dim : order)
      add(axis, dim, shape[dim] / covered[dim]);
    for (std::vector<Coordinates> &some : bases)
      for (Coordinates &basis : some)
        for (size_t dim = 0; dim < shape.size(); ++dim)
          basis[dim] %= shape[dim];
    return bases;
  }

  Bases bases;
  Shape covered;
};

/// The last dimension first. With `first`, that one of the last two leads.
Shape matrixOrder(int64_t rank, int64_t first = -1) {
  Shape order(rank);
  std::iota(order.rbegin(), order.rend(), 0);
  if (first >= 0 && first == rank - 2)
    std::swap(order[0], order[1]);
  return order;
}

/// Which matrix of an MMA a layout is for. An accumulator has the rows of A, and no K.
struct Role {
  Role(const Fields &mma, const Fields *operand, int64_t rank) : rank(rank), other(rank - 2) {
    mma.require(rank == 2 || rank == 3, "warpsPerCTA", "needs 2 or 3 dimensions");
    if (!operand)
      return;
    operand->require(operand->number("opIdx") < 2, "opIdx", "is 0 for A, or 1 for B");
    k = rank - 1 - operand->number("opIdx");
    other = 2 * rank - 3 - k;
    width = operand->power("kWidth");
  }

  Shape repeats() const { return matrixOrder(rank, k); }

  int64_t rank, other, k = -1, width = 0;
};

Bases nvidiaMma(const Fields &mma, const Role &role, const Shape &shape) {
  auto [rank, other, k, width] = role;
  int64_t version = mma.number("versionMajor"), rows = rank - 2, columns = rank - 1;
  Shape instruction = mma.numbers("instrShape");
  mma.require(version == 2 || version == 3, "versionMajor", "is 2 for mma.sync, or 3 for wgmma");
  mma.require(instruction.size() == (version == 2 ? rank : 3), "instrShape",
              "has the wrong length");
  int64_t m = instruction[version == 2 ? rows : 0], n = instruction[version == 2 ? columns : 1];
  if ((m != 16 && m != 8) || !std::has_single_bit(uint64_t(n)) || n < 8)
    mma.unsupported(concat(" with instructions of ", m, "x", n));
  Tile tile(rank);
  if (k < 0)
    tile.add(Register, columns, 2)
        .add(Lane, columns, 4)
        .add(Lane, rows, 8)
        .add(Register, rows, m / 8)
        .add(Register, columns, n / 8);
  else
    tile.add(Register, k, width)
        .add(Lane, k, 4)
        .add(Lane, other, 8)
        .add(Register, other, other == rows ? m / 8 : 1)
        .add(Register, k, m / 8);
  Shape warpOrder = matrixOrder(rank, version == 3 ? rows : columns);
  return tile.add(Warp, mma.powers("warpsPerCTA", rank), warpOrder, k).fit(shape, role.repeats());
}

Bases amdMfma(const Fields &mma, const Role &role, const Shape &shape) {
  auto [rank, other, k, width] = role;
  Shape instruction = mma.numbers("instrShape"), warps = mma.powers("warpsPerCTA", rank);
  mma.require(instruction.size() >= 2, "instrShape", "needs M, N and K");
  int64_t side = instruction[0], columns = rank - 1, rows = rank - 2;
  if (side != instruction[1] || (side != 16 && side != 32))
    mma.unsupported(concat(" with instructions of ", side, "x", instruction[1]));
  Shape tiles = mma.has("tilesPerWarp") ? mma.powers("tilesPerWarp", rank) : Shape(rank, 1);
  Tile tile(rank);
  if (k >= 0) {
    tile.add(Register, k, width).add(Lane, other, side).add(Lane, k, 64 / side);
    tile.add(Register, k, shape[k] / tile.covered[k]).add(Register, other, tiles[other]);
    return tile.add(Warp, warps, matrixOrder(rank), k).fit(shape, role.repeats());
  }
  auto [across, down] =
      mma.flag("isTransposed") ? std::pair(rows, columns) : std::pair(columns, rows);
  int64_t run = mma.has("elementBitWidth") && mma.number("elementBitWidth") == 64 ? 1 : 4;
  tile.add(Register, down, run).add(Lane, across, side).add(Lane, down, 64 / side);
  tile.add(Register, down, side / tile.covered[down]);
  // A warp goes through all of its columns before its next row of tiles.
  tile.add(Register, columns, tiles[columns]).add(Warp, columns, warps[columns]);
  tile.add(Register, columns, shape[columns] / tile.covered[columns]);
  tile.add(Register, rows, tiles[rows]).add(Warp, rows, warps[rows]);
  return tile.add(Warp, 0, rank == 3 ? warps[0] : 1).fit(shape, role.repeats());
}

Bases amdWmma(const Fields &mma, const Role &role, const Shape &shape) {
  auto [rank, other, k, width] = role;
  int64_t version = mma.number("version"), rows = rank - 2, columns = rank - 1;
  mma.require(version >= 1 && version <= 3, "version", "is 1, 2 or 3");
  Shape instruction = mma.has("instrShape") ? mma.powers("instrShape", 3) : Shape{16, 16, 16};
  if (instruction[0] != 16 || instruction[1] != 16 ||
      (mma.has("tilesPerWarp") && mma.numbers("tilesPerWarp") != Shape(rank, 1)))
    mma.unsupported(" with other tiles than 16x16");
  auto [across, down] =
      mma.flag("isTranspose") ? std::pair(rows, columns) : std::pair(columns, rows);
  Tile tile(rank);
  if (k >= 0) {
    tile.add(Register, k, width).add(Lane, other, 16).add(Lane, version == 1 ? -1 : k, 2);
    tile.add(Register, k, instruction[2] / tile.covered[k]);
  } else if (version == 1) {
    tile.add(Lane, across, 16).add(Lane, down, 2).add(Register, down, 8);
  } else {
    tile.add(Register, down, 8).add(Lane, across, 16).add(Lane, down, 2);
  }
  if (mma.has("warpsPerCTA"))
    return tile.add(Warp, mma.powers("warpsPerCTA", rank), matrixOrder(rank), k)
        .fit(shape, role.repeats());

  if (k >= 0)
    tile.add(Register, k, shape[k] / tile.covered[k]);
  Shape unit = tile.covered;
  if (k >= 0)
    unit[k] = 0;
  std::vector<Coordinates> registers = mma.bases("ctaLayout", rank, "register");
  std::erase_if(registers, [&](const Coordinates &basis) {
    return llvm::all_of_zip(basis, unit, [](int64_t at, int64_t step) { return at * step == 0; });
  });
  tile.addInTiles(Register, registers, unit);
  tile.addInTiles(Warp, mma.bases("ctaLayout", rank, "warp"), unit);
  return tile.fit(shape, role.repeats());
}

Bases blocked(const Fields &fields, const Shape &shape, int64_t k = -1) {
  Shape order = fields.order(), sizes = fields.powers("sizePerThread", order.size());
  Shape lanes = fields.powers("threadsPerWarp", order.size());
  Shape warps = fields.powers("warpsPerCTA", order.size());
  // An operand of FMAs has all of K in each thread.
  for (auto [dim, size] : llvm::enumerate(sizes))
    size = int64_t(dim) == k ? shape[dim] : std::min(size, shape[dim]);
  return Tile(order.size())
      .add(Register, sizes, order)
      .add(Lane, lanes, order, k)
      .add(Warp, warps, order, k)
      .fit(shape, order);
}

Bases listed(const Fields &fields, const Shape &shape) {
  Tile tile(shape.size());
  for (Axis axis : kAllAxes)
    tile.addInTiles(axis, fields.bases(axisName(axis), shape.size()), Shape(shape.size(), 1));
  if (fields.has("offset"))
    return tile.bases;
  // Repeats go along the dimensions in the order in which the registers first move along them.
  Shape order;
  for (const Coordinates &basis : tile.bases[size_t(Register)])
    for (auto [dim, at] : llvm::enumerate(basis))
      if (at && !llvm::is_contained(order, dim))
        order.push_back(dim);
  for (int64_t dim : matrixOrder(shape.size()))
    if (!llvm::is_contained(order, dim))
      order.push_back(dim);
  std::vector<Coordinates> before = tile.bases[size_t(Register)];
  Bases bases = tile.fit(shape, order);
  // A register that has left the tensor is dropped, and is no copy.
  for (size_t bit = before.size(); bit-- > 0;)
    if (auto &registers = bases[size_t(Register)];
        registers[bit] != before[bit] && registers[bit] == Coordinates(shape.size()))
      registers.erase(registers.begin() + bit);
  return bases;
}

/// Rows of `columns`, in which row r is XORed with `phaseOf(r)`.
Tile swizzledRows(const Shape &order, int64_t rows, int64_t columns, auto phaseOf) {
  Tile tile(order.size());
  tile.add(Offset, order[0], columns);
  for (int64_t row = 1; order.size() > 1 && row < rows; row *= 2)
    tile.add(Offset, order[1], 2).bases[size_t(Offset)].back()[order[0]] = phaseOf(row) % columns;
  return tile;
}

Bases swizzledShared(const Fields &fields, const Shape &shape) {
  int64_t vec = fields.power("vec"), period = fields.power("perPhase");
  int64_t phases = fields.power("maxPhase");
  bool rotates = fields.kind() == "amd_rotating_shared";
  Shape order = fields.order();
  auto phaseOf = [&](int64_t row) {
    return vec * ((row / period % phases) ^ (rotates ? row / period / phases % phases : 0));
  };
  return swizzledRows(order, shape[order[order.size() > 1]], shape[order[0]], phaseOf)
      .fit(shape, order, Offset);
}

Bases nvmmaShared(const Fields &fields, const Shape &shape) {
  constexpr int64_t kLongestBox = 256;
  int64_t bytes = fields.number("swizzlingByteWidth"), bits = fields.power("elementBitWidth");
  fields.require(llvm::is_contained({0, 32, 64, 128}, bytes), "swizzlingByteWidth",
                 "is 0, 32, 64 or 128");
  fields.require(bits >= 4 && bits <= 64, "elementBitWidth", "is from 4 to 64");
  if (fields.flag("fp4Padded") || shape.size() > 2)
    fields.unsupported(" with padded fp4, or over two dimensions");
  Shape order = matrixOrder(shape.size(), fields.flag("transposed") ? 0 : -1);
  int64_t columns = bytes ? 8 * bytes / bits : std::min(shape[order[0]], kLongestBox);
  fields.require(shape[order[0]] >= columns, "swizzlingByteWidth",
                 "is wider than the tensor's rows");
  auto phaseOf = [&](int64_t row) {
    return bytes ? 128 / bits * (row / (128 / bytes) % (bytes / 16)) : 0;
  };
  // TMA fills one box after another. Swizzled ones go along the first dimension first.
  return swizzledRows(order, std::min(shape[order.back()], kLongestBox), columns, phaseOf)
      .fit(shape, matrixOrder(shape.size(), bytes ? 0 : -1), Offset);
}

Bases basesFor(const Fields &fields, const Shape &shape) {
  StringRef kind = fields.kind();
  int64_t rank = shape.size();
  if (kind == "slice") {
    int64_t dim = fields.number("dim");
    fields.require(dim <= rank && fields.parent().rank() > 1, "dim",
                   "is no dimension of its parent");
    Shape wider = shape;
    wider.insert(wider.begin() + dim, 1);
    Bases bases = basesFor(fields.parent(), wider);
    for (std::vector<Coordinates> &some : bases)
      for (Coordinates &basis : some)
        basis.erase(basis.begin() + dim);
    std::erase(bases[size_t(Register)], Coordinates(rank));
    return bases;
  }
  bool isOperand = kind == "dot_op";
  Fields mma = isOperand ? fields.parent() : fields;
  if (mma.kind() == "blocked") {
    fields.require(!isOperand || (fields.number("opIdx") < 2 && rank > 1), "opIdx",
                   "names no matrix");
    return blocked(mma, shape, isOperand ? rank - 1 - fields.number("opIdx") : -1);
  }
  if (auto *make = mma.kind() == "nvidia_mma" ? nvidiaMma
                   : mma.kind() == "amd_mfma" ? amdMfma
                   : mma.kind() == "amd_wmma" ? amdWmma
                                              : nullptr)
    return make(mma, Role(mma, isOperand ? &fields : nullptr, rank), shape);
  if (kind == "swizzled_shared" || kind == "amd_rotating_shared")
    return swizzledShared(fields, shape);
  if (kind == "nvmma_shared")
    return nvmmaShared(fields, shape);
  if (kind == "padded_shared" && fields.has("order"))
    return Tile(rank).fit(shape, fields.order(), Offset);
  if (kind.ends_with("linear") || kind == "padded_shared")
    return listed(fields, shape);
  fields.unsupported();
}

/// The part of the tensor that one block of a cluster has.
Shape shapeOfBlock(const Fields &fields, Shape shape) {
  if (fields.has("parent")) {
    bool isSlice = fields.kind() == "slice";
    int64_t rank = shape.size(),
            dim = isSlice ? fields.number("dim") : rank - 1 - fields.number("opIdx");
    if (dim < 0 || dim > rank)
      return shape;
    Shape part = shape;
    if (isSlice)
      part.insert(part.begin() + dim, 1);
    part = shapeOfBlock(fields.parent(), part);
    if (isSlice)
      part.erase(part.begin() + dim);
    else
      part[dim] = shape[dim];
    return part;
  }
  Shape split = fields.has("CTASplitNum") ? fields.powers("CTASplitNum", shape.size())
                                          : Shape(shape.size(), 1);
  for (StringRef key : {"CGALayout", "block"})
    for (const Coordinates &basis : fields.bases(key, shape.size()))
      for (auto [parts, at] : llvm::zip(split, basis))
        parts *= at ? 2 : 1;
  for (auto [extent, parts] : llvm::zip(shape, split))
    extent = std::max<int64_t>(extent / parts, 1);
  return shape;
}

} // namespace

Layout layoutOf(RankedTensorType tensor) {
  Fields fields(cast<EncodingAttr>(tensor.getEncoding()));
  ArrayRef<int64_t> extents = tensor.getShape();
  if (fields.kind().contains("shared"))
    extents = extents.take_back(fields.rank());
  bool suitsAnyRank = fields.kind() == "nvmma_shared" && !extents.empty();
  if (extents.size() != fields.rank() && !suitsAnyRank)
    throw Error(Code::InvalidIr, concat("the layout is for ", counted(fields.rank(), "dimension"),
                                        ", but the tensor has ", extents.size()));
  for (int64_t extent : extents)
    if (extent < 1 || extent > kLargestNumber || !std::has_single_bit(uint64_t(extent)))
      throw Error(Code::InvalidIr, "a tensor with a layout needs extents that are powers of two");

  Shape shape = shapeOfBlock(fields, extents);
  Layout layout = layoutOfBases(shape, basesFor(fields, shape));
  ArrayRef<int64_t> paddings = fields.encoding.getPaddings();
  if (paddings.size() > 2)
    fields.unsupported(" with several paddings");
  std::optional<Layout> padded =
      paddings.empty() ? layout : layout.with({}, {paddings[0], paddings[1]});
  fields.require(padded.has_value(), "padding", "needs an interval and an amount from 1 up");
  return *padded;
}

void verifyEncoding(EncodingAttr encoding) {
  Fields fields(encoding);
  fields.require(fields.rank() >= 1 && fields.rank() <= 20, "order", "needs 1 to 20 dimensions");
  basesFor(fields, Shape(fields.rank(), 256));
}

} // namespace heddle::ttg

#include "data/ArrayFiles.h"
#include "data/Compare.h"
#include "data/Types.h"
#include "support/Files.h"
#include "support/Strings.h"

#include <cstring>

namespace repl {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kHeaderAlignment = 64;

/// NumPy's kind and size, and Heddle's type. Writing takes the first match.
constexpr std::pair<std::string_view, std::string_view> kTypes[] = {
    {"b1", "i1"},  {"i1", "i8"},   {"i2", "i16"},  {"i4", "i32"},  {"i8", "i64"},
    {"u1", "ui8"}, {"u2", "ui16"}, {"u4", "ui32"}, {"u8", "ui64"}, {"f2", "f16"},
    {"f4", "f32"}, {"f4", "tf32"}, {"f8", "f64"},  {"V2", "bf16"}, {"f1", "f8E5M2"}};

struct Header {
  std::string descr;
  bool isFortran = false;
  Shape shape;
};

/// What follows a key in the header, which is a Python dictionary.
std::optional<std::string_view> field(std::string_view header, std::string_view key) {
  for (char quote : {'\'', '"'}) {
    if (size_t at = header.find(concat(quote, key, quote)); at != std::string_view::npos) {
      std::string_view rest = trim(header.substr(at + key.size() + 2));
      if (rest.starts_with(':'))
        return trim(rest.substr(1));
    }
  }
  return std::nullopt;
}

std::optional<Header> parseHeader(std::string_view text) {
  auto descr = field(text, "descr"), order = field(text, "fortran_order"),
       shape = field(text, "shape");
  if (!descr || descr->empty() || !order || !shape || !shape->starts_with('(') ||
      shape->find(')') == std::string_view::npos ||
      !(order->starts_with("True") || order->starts_with("False")))
    return std::nullopt;
  Header header{descr->starts_with('[')
                    ? "a record"
                    : std::string(descr->substr(1, descr->find(descr->front(), 1) - 1)),
                order->starts_with("True")};
  std::string_view extents = shape->substr(1, shape->find(')') - 1);
  while (!trim(extents).empty()) {
    std::string_view word = extents.substr(0, extents.find(','));
    extents.remove_prefix(std::min(word.size() + 1, extents.size()));
    word = trim(word);
    // Python 2 wrote "3L".
    std::optional<int64_t> extent = toInteger(word.substr(0, word.size() - word.ends_with('L')));
    if (!extent)
      return std::nullopt;
    header.shape.push_back(*extent);
  }
  return header;
}

/// The kind and size that a `descr` stands for. NumPy writes "<f4", but also reads "float32".
std::string codeOf(std::string_view descr) {
  descr.remove_prefix(std::min(descr.find_first_not_of("<>|="), descr.size()));
  if (descr == "?" || descr == "bool")
    return "b1";
  for (std::string_view kind : {"int", "uint", "float"})
    for (int size : {1, 2, 4, 8})
      if (descr == concat(kind, 8 * size))
        return concat(kind[0], size);
  return std::string(descr);
}

Array convertNumbers(const Array &array, const std::string &type, const std::string &path) {
  auto bad = [&](const std::string &why) {
    return Failure("file", concat("'", path, "' holds ", array.type(), ", ", why));
  };
  Array converted = convert(array, type);
  // PyTorch's users save the types that NumPy lacks as a view of integers.
  if (array.isInteger() && !converted.isInteger() && widthOf(type) <= 16 && type != "f16" &&
      array.elementSize() == converted.elementSize())
    throw bad(concat("which may be numbers or the bits of ", type, "; write cast(load(FILE), ",
                     type, ") or load(FILE, bits=", type, ")"));
  if (converted.isInteger())
    if (Comparison exact(converted, array, Tolerance()); !exact.wrong.empty())
      throw bad(concat("and element ", indexText(array.indexOf(exact.wrong[0])), " does not fit ",
                       type, "; write cast(load(FILE), ", type, ") for the nearest values"));
  return converted;
}

} // namespace

Array readNpy(heddle_session *session, const std::string &path, const std::string &asked,
              bool areBits) {
  auto bad = [&](const std::string &why) { return Failure("file", concat("'", path, "' ", why)); };
  MappedFile file(path);
  std::string_view rest = file.bytes;
  if (rest.starts_with("PK\3\4"))
    throw bad("is a zip archive, as numpy.savez writes; unzip it, and load its .npy files");
  if (rest.size() < kMagic.size() + 6 || !rest.starts_with(kMagic))
    throw bad("is not a .npy file");
  int version = uint8_t(rest[kMagic.size()]), minor = uint8_t(rest[kMagic.size() + 1]);
  if (version < 1 || version > 3 || minor != 0)
    throw bad(concat("has .npy version ", version, ".", minor, ", and Heddle reads 1.0 to 3.0"));
  uint32_t headerSize = 0;
  size_t sizeBytes = version == 1 ? 2 : 4;
  std::memcpy(&headerSize, rest.data() + kMagic.size() + 2, sizeBytes);
  rest.remove_prefix(kMagic.size() + 2 + sizeBytes);
  std::optional<Header> header =
      headerSize <= rest.size() ? parseHeader(rest.substr(0, headerSize)) : std::nullopt;
  if (!header)
    throw bad("has a damaged header");
  rest.remove_prefix(headerSize);

  std::string code = codeOf(header->descr);
  const auto *known = std::ranges::find(kTypes, code, [](auto entry) { return entry.first; });
  areBits |= code.starts_with('V');
  std::string type = areBits && !asked.empty()   ? asked
                     : known != std::end(kTypes) ? std::string(known->second)
                                                 : "";
  if (code == "V1" && type.empty())
    throw bad("holds raw bytes; name their type, as in load(FILE, f8E4M3FN)");
  if (known == std::end(kTypes) && code != "V1")
    throw bad("holds " + header->descr + ", which is not a type of integer or real number");
  size_t size = code[1] - '0';
  if (Array(session, type, {}).elementSize() != size)
    throw bad(concat("holds ", header->descr, ", which is not as wide as ", type));
  std::optional<uint64_t> bytes = bytesOf(header->shape, size);
  if (!bytes || *bytes > rest.size()) {
    requireWithinLimit(session, type, header->shape);
    throw bad(concat("claims to hold ", typeText(header->shape, type), ", but has only ",
                     byteSize(rest.size()), " of data"));
  }

  Array array(session, type, header->shape);
  char *elements = array.bytesToChange();
  if (header->isFortran) {
    Shape strides = rowMajorStrides({header->shape.rbegin(), header->shape.rend()});
    gather(rest, {0, header->shape, {strides.rbegin(), strides.rend()}}, array);
  } else {
    rest.copy(elements, *bytes);
  }
  // To NumPy any byte but 0 is true, while an i1 is the lowest bit.
  if (type == "i1")
    std::ranges::replace_if(elements, elements + *bytes, std::identity(), 1);
  if (header->descr.starts_with('>'))
    for (size_t at = 0; at < *bytes; at += size)
      std::reverse(elements + at, elements + at + size);
  return asked.empty() || areBits ? array : convertNumbers(array, asked, path);
}

void writeNpy(const std::string &path, const Array &array) {
  const auto *known =
      std::ranges::find(kTypes, array.type(), [](auto entry) { return entry.second; });
  // NumPy itself cannot read the "f1" that ml_dtypes writes.
  std::string_view code = known == std::end(kTypes) || known->first == "f1" ? "V1" : known->first;
  Shape shape = array.shape();
  std::string header = concat("{'descr': '", array.elementSize() == 1 ? '|' : '<', code,
                              "', 'fortran_order': False, 'shape': (", join(shape, ", "),
                              shape.size() == 1 ? ",), }" : "), }");
  size_t before = kMagic.size() + 4;
  header.append(kHeaderAlignment - 1 - (before + header.size()) % kHeaderAlignment, ' ') += '\n';
  std::string versionAndSize{1, 0, char(header.size()), char(header.size() >> 8)};
  writeFile(path, {kMagic, versionAndSize, header, array.bytes()});
}

} // namespace repl

#include "data/ArrayFiles.h"
#include "support/Files.h"
#include "support/Strings.h"

#include <cstring>

namespace repl {
namespace {

/// The format's own limit.
constexpr uint64_t kMaxHeaderBytes = 100'000'000;
/// Under these and a tensor's key, the metadata keeps a type that the format lacks, and a name
/// other than the key.
constexpr std::string_view kTypeKey = "heddle.type.", kNameKey = "heddle.name.";
constexpr const char *kMetadata = "__metadata__";

// clang-format off
const std::map<std::string, std::string> kTypes{
    {"BOOL", "i1"}, {"I8", "i8"}, {"I16", "i16"}, {"I32", "i32"}, {"I64", "i64"},
    {"U8", "ui8"}, {"U16", "ui16"}, {"U32", "ui32"}, {"U64", "ui64"},
    {"F16", "f16"}, {"BF16", "bf16"}, {"F32", "f32"}, {"F64", "f64"},
    {"F8_E5M2", "f8E5M2"}, {"F8_E4M3", "f8E4M3FN"}, {"F8_E8M0", "f8E8M0FNU"},
    {"F8_E5M2FNUZ", "f8E5M2FNUZ"}, {"F8_E4M3FNUZ", "f8E4M3FNUZ"}};
// clang-format on

std::string metadataAt(const Json &header, const std::string &key, const std::string &fallback) {
  auto metadata = header.find(kMetadata);
  return metadata != header.end() && metadata->is_object() ? metadata->value(key, fallback)
                                                           : fallback;
}

std::shared_ptr<const Json> othersMetadata(const Json &header) {
  Json kept, all = header.value(kMetadata, Json());
  for (const auto &[key, value] : all.items())
    if (all.is_object() && !key.starts_with(kTypeKey) && !key.starts_with(kNameKey))
      kept[key] = value;
  return kept.is_null() ? nullptr : std::make_shared<Json>(kept);
}

/// Those items of a list that are sizes.
Shape sizesIn(const Json &list) {
  Shape sizes;
  for (const Json &item : list.get_ref<const Json::array_t &>())
    if (item.is_number_unsigned() && item.get<int64_t>() >= 0)
      sizes.push_back(item);
  return sizes;
}

/// `taken` has the start of each tensor so far, by its end.
Array readTensor(heddle_session *session, const Json &header, const std::string &name,
                 std::string_view data, const std::string &path,
                 std::map<uint64_t, uint64_t> &taken) {
  auto bad = [&](const std::string &why) {
    return Failure("file", concat("tensor '", name, "' in '", path, "' ", why));
  };
  const Json &entry = header.at(name);
  std::string dtype = entry.at("dtype");
  if (!kTypes.contains(dtype))
    throw bad("has type " + dtype + ", which Heddle does not read");
  std::string type = metadataAt(header, concat(kTypeKey, name), kTypes.at(dtype));
  Shape shape = sizesIn(entry.at("shape")), offsets = sizesIn(entry.at("data_offsets"));
  if (shape.size() != entry.at("shape").size() || offsets.size() != 2)
    throw bad("has a damaged shape or place");
  uint64_t begin = offsets[0], end = offsets[1];
  if (begin > end || end > data.size()) {
    requireWithinLimit(session, type, shape);
    throw bad("lies outside the file");
  }
  // The format forbids it, since a small file could then fill any memory.
  if (auto next = taken.upper_bound(begin);
      begin < end && next != taken.end() && next->second < end)
    throw bad("overlaps another");
  if (begin < end)
    taken.emplace(end, begin);
  if (bytesOf(shape, Array(session, type, {}).elementSize()) != end - begin)
    throw bad(concat("is ", typeText(shape, type), ", but takes ", counted(end - begin, "byte")));
  Array array(session, type, shape);
  data.copy(array.bytesToChange(), end - begin, begin);
  return array;
}

} // namespace

Tensors readSafetensors(heddle_session *session, const std::string &path, const std::string &name) {
  MappedFile file(path);
  uint64_t size = UINT64_MAX;
  if (file.bytes.size() >= sizeof size)
    std::memcpy(&size, file.bytes.data(), sizeof size);
  if (size > kMaxHeaderBytes || size > file.bytes.size() - sizeof size)
    throw Failure("file", "'" + path + "' is not a .safetensors file, or is cut short");
  Tensors tensors;
  std::vector<std::string> names;
  std::map<uint64_t, uint64_t> taken;
  try {
    const Json header = Json::parse(file.bytes.substr(sizeof size, size));
    std::shared_ptr<const Json> metadata = othersMetadata(header);
    for (const auto &[key, entry] : header.get_ref<const Json::object_t &>()) {
      if (key == kMetadata)
        continue;
      names.push_back(key);
      if (name.empty() || name == key)
        tensors.emplace(key, Tensor{readTensor(session, header, key,
                                               file.bytes.substr(sizeof size + size), path, taken),
                                    {metadataAt(header, concat(kNameKey, key), key), metadata}});
    }
  } catch (const Json::exception &) {
    throw Failure("file", "'" + path + "' has a damaged header");
  }
  if (!name.empty() && tensors.empty())
    throw Failure("unknown-name",
                  concat("'", path, "' has no tensor '", name, "'", didYouMean(name, names)));
  return tensors;
}

void writeSafetensors(const std::string &path, const Tensors &tensors) {
  if (tensors.contains(kMetadata))
    throw Failure("argument", concat("the format keeps the name ", kMetadata, " for itself"));
  // The widest first keeps every tensor aligned, with no gaps.
  std::multimap<size_t, std::string, std::greater<>> ordered;
  Json header = Json::object();
  std::set<const Json *> merged{nullptr};
  for (const auto &[key, tensor] : tensors) {
    ordered.emplace(tensor.array.elementSize(), key);
    if (merged.insert(tensor.label.metadata.get()).second)
      header[kMetadata].update(*tensor.label.metadata);
    if (tensor.label.name != key)
      header[kMetadata][concat(kNameKey, key)] = tensor.label.name;
  }
  std::vector<std::string_view> pieces(2);
  uint64_t offset = 0;
  for (const auto &[size, name] : ordered) {
    const Array &array = tensors.at(name).array;
    std::string dtype = array.elementSize() == 1 ? "U8" : "F32";
    for (const auto &[theirs, ours] : kTypes)
      dtype = ours == array.type() ? theirs : dtype;
    if (kTypes.at(dtype) != array.type())
      header[kMetadata][concat(kTypeKey, name)] = array.type();
    uint64_t end = offset + pieces.emplace_back(array.bytes()).size();
    header[name] = {{"dtype", dtype}, {"shape", array.shape()}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text = dump(header);
  uint64_t size = (text.size() + 7) / 8 * 8;
  text.resize(size, ' ');
  pieces[0] = {reinterpret_cast<const char *>(&size), sizeof size};
  pieces[1] = text;
  writeFile(path, pieces);
}

} // namespace repl

#include "session/worker/Protocol.h"

#include "support/Diagnostic.h"

#include <bit>
#include <cstring>

namespace heddle {
namespace {

// A value is its type, then eight bytes of number or size, then its contents. nlohmann's CBOR
// reader would do, but it copies byte by byte, and strings here hold whole arrays.
using Type = Json::value_t;

constexpr uint64_t kMaxFrameBytes = uint64_t(1) << 40;
constexpr int kMaxDepth = 1000;

void putWord(std::string &out, uint64_t word) {
  out.append(reinterpret_cast<const char *>(&word), sizeof word);
}

void putString(std::string &out, const std::string &text) {
  putWord(out, text.size());
  out += text;
}

void putValue(std::string &out, const Json &value) {
  out += static_cast<char>(value.type());
  if (value.is_string())
    return putString(out, value.get_ref<const std::string &>());
  if (value.is_boolean())
    return putWord(out, value.get<bool>());
  if (value.is_number_float())
    return putWord(out, std::bit_cast<uint64_t>(value.get<double>()));
  if (value.is_number())
    return putWord(out, value.get<uint64_t>());
  putWord(out, value.size());
  for (auto item = value.begin(); item != value.end(); ++item) {
    if (value.is_object())
      putString(out, item.key());
    putValue(out, *item);
  }
}

class Reader {
public:
  explicit Reader(std::string_view bytes) : rest(bytes) {}

  uint64_t word() {
    uint64_t word = 0;
    take(sizeof word).copy(reinterpret_cast<char *>(&word), sizeof word);
    return word;
  }

  Json value(int depth = 0) {
    auto type = static_cast<Type>(take(1)[0]);
    uint64_t number = word();
    switch (type) {
    case Type::null:
      return nullptr;
    case Type::boolean:
      return number != 0;
    case Type::number_integer:
      return static_cast<int64_t>(number);
    case Type::number_unsigned:
      return number;
    case Type::number_float:
      return std::bit_cast<double>(number);
    case Type::string:
      return take(number);
    case Type::array:
    case Type::object:
      return container(type, number, depth);
    default:
      throwMalformed();
    }
  }

private:
  Json container(Type type, uint64_t size, int depth) {
    if (depth == kMaxDepth)
      throwMalformed();
    Json items(type);
    for (; size; --size) {
      Json &item = type == Type::array ? items.emplace_back() : items[std::string(take(word()))];
      item = value(depth + 1);
    }
    return items;
  }

  std::string_view take(uint64_t size) {
    if (size > rest.size())
      throwMalformed();
    return std::exchange(rest, rest.substr(size)).substr(0, size);
  }

  std::string_view rest;
};

} // namespace

std::string_view greeting() { return "heddle-worker " HEDDLE_VERSION; }

void throwMalformed() { throw Error(Code::Internal, "a worker's message is malformed"); }

Frame answerWith(const std::function<Json()> &handle) {
  Diagnostics failure;
  try {
    return {FrameKind::Reply, handle()};
  } catch (const Error &error) {
    failure = error.diagnostics();
  } catch (const std::bad_alloc &) {
    failure = Error(Code::OutOfMemory, "there is not enough memory").diagnostics();
  } catch (const std::exception &error) {
    failure = Error(Code::Internal, error.what()).diagnostics();
  }
  return {FrameKind::Failure, {{"diagnostics", failure}, {"spent", false}}};
}

Json unwrapAnswer(Frame answer) {
  if (answer.kind == FrameKind::Stop)
    throw Error(Code::Interrupted, "the request was withdrawn");
  if (answer.kind == FrameKind::Failure)
    throw Error(answer.body.at("diagnostics").get<Diagnostics>());
  if (answer.kind != FrameKind::Reply)
    throwMalformed();
  return std::move(answer.body);
}

std::string encodeFrame(FrameKind kind, const Json &body) {
  std::string frame(sizeof(uint64_t), '\0');
  frame += static_cast<char>(kind);
  putValue(frame, body);
  uint64_t size = frame.size() - sizeof size;
  std::memcpy(frame.data(), &size, sizeof size);
  return frame;
}

std::optional<Frame> takeFrame(std::string &received) {
  constexpr size_t start = sizeof(uint64_t);
  if (received.size() < start)
    return std::nullopt;
  uint64_t size = Reader(received).word();
  if (size == 0 || size > kMaxFrameBytes)
    throwMalformed();
  if (received.size() - start < size)
    return std::nullopt;
  Frame frame{static_cast<FrameKind>(received[start]),
              Reader(std::string_view(received).substr(start + 1, size - 1)).value()};
  received.erase(0, start + size);
  return frame;
}

} // namespace heddle

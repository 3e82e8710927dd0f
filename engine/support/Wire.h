// Plain structs as bytes. Both ends are one release, so nothing names a field or a type:
//
//     struct Note { int line; std::string text; };
//     Note{7, "hi"}      07 00 00 00   02 00 00 00 00 00 00 00   'h' 'i'
//
// Nothing that a worker says is trusted, since the program that it runs can overwrite any of it.
#pragma once

#include "support/Diagnostic.h"
#include "support/ElementType.h"

#include <boost/pfr/core.hpp>

#include <map>
#include <variant>

namespace heddle::wire {

inline void require(bool isSound) {
  if (!isSound)
    throw Error(Code::Internal, "a worker's message is malformed");
}

// What the receiver would index a table or a text with.
inline void validate(auto &) {}
inline void validate(Severity &severity) { require(severity <= Severity::Remark); }
inline void validate(Code &code) { require(size_t(code) < allCodes().size()); }
inline void validate(ElementType &type) { require(size_t(type) < allElementTypes().size()); }
inline void validate(Position &place) {
  place = {std::max(place.line, 0), std::max(place.column, 0)};
}

template <typename T, template <typename...> class Template>
constexpr bool kIsA = false;
template <template <typename...> class Template, typename... Parts>
constexpr bool kIsA<Template<Parts...>, Template> = true;

template <typename T>
void put(std::string &out, const T &value) {
  auto putPart = [&](const auto &...parts) { (put(out, parts), ...); };
  if constexpr (std::is_scalar_v<T>) {
    out.append(reinterpret_cast<const char *>(&value), sizeof value);
  } else if constexpr (kIsA<T, std::basic_string>) {
    putPart(value.size());
    out += value;
  } else if constexpr (kIsA<T, std::vector> || kIsA<T, std::map>) {
    putPart(value.size());
    for (const auto &element : value)
      putPart(element);
  } else if constexpr (kIsA<T, std::optional>) {
    value ? putPart(true, *value) : putPart(false);
  } else if constexpr (kIsA<T, std::variant>) {
    putPart(uint8_t(value.index()));
    std::visit(putPart, value);
  } else if constexpr (requires { T::kOnWire; }) {
    putPart(value.*T::kOnWire);
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::apply(putPart, value);
  } else {
    boost::pfr::for_each_field(value, [&](const auto &field) { put(out, field); });
  }
}

inline std::string_view takeBytes(std::string_view &in, size_t size) {
  require(size <= in.size());
  return std::exchange(in, in.substr(size)).substr(0, size);
}

template <typename T>
T take(std::string_view &in) {
  T value{};
  auto takePart = [&]<typename... Parts>(Parts &...parts) { ((parts = take<Parts>(in)), ...); };
  if constexpr (std::is_same_v<T, bool>) {
    value = take<char>(in);
  } else if constexpr (std::is_scalar_v<T>) {
    takeBytes(in, sizeof value).copy(reinterpret_cast<char *>(&value), sizeof value);
  } else if constexpr (kIsA<T, std::basic_string>) {
    value = takeBytes(in, take<size_t>(in));
  } else if constexpr (kIsA<T, std::vector>) {
    for (auto count = take<size_t>(in); count; --count)
      takePart(value.emplace_back());
  } else if constexpr (kIsA<T, std::map>) {
    for (auto count = take<size_t>(in); count; --count)
      takePart(value[take<typename T::key_type>(in)]);
  } else if constexpr (kIsA<T, std::optional>) {
    if (take<bool>(in))
      value = take<typename T::value_type>(in);
  } else if constexpr (kIsA<T, std::variant>) {
    auto index = take<uint8_t>(in);
    [&]<size_t... each>(std::index_sequence<each...>) {
      require(((index == each && (takePart(value.template emplace<each>()), true)) || ...));
    }(std::make_index_sequence<std::variant_size_v<T>>());
  } else if constexpr (requires { T::kOnWire; }) {
    takePart(value.*T::kOnWire);
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::apply(takePart, value);
  } else {
    boost::pfr::for_each_field(value, [&]<typename Field>(Field &each) { each = take<Field>(in); });
  }
  validate(value);
  return value;
}

std::string encode(const auto &...values) {
  std::string bytes;
  (put(bytes, values), ...);
  return bytes;
}

template <typename T>
T decode(std::string_view bytes) {
  T value = take<T>(bytes);
  require(bytes.empty());
  return value;
}

} // namespace heddle::wire

// Layouts as text:
//
//     layout := shape tensor_memory? part*          shape := 16x8 | scalar
//     part   := axis [digit, ...] | swizzle(bits, base, shift) | pad(every, amount)
//             | xor[dN*bit:dN*bit, ...]
//     digit  := extent:dN | extent:dN*stride | extent:copy
//
// A shape with no digits at all is row-major shared memory.
#include "layout/Layout.h"

#include "strings/Text.h"
#include "support/Diagnostic.h"

#include <algorithm>
#include <charconv>

namespace heddle {
namespace {

std::string digitText(const Digit &digit) {
  std::string text = std::to_string(digit.extent);
  if (digit.replicates())
    return text + ":copy";
  text += ":d" + std::to_string(digit.dim);
  return digit.stride == 1 ? text : text + "*" + std::to_string(digit.stride);
}

class LayoutReader {
public:
  explicit LayoutReader(std::string_view text) : text(text), rest(text) {}

  LayoutParts read() {
    LayoutParts parts;
    if (!take("scalar")) {
      do
        parts.shape.push_back(number());
      while (take("x"));
    }
    parts.inTensorMemory = take("tensor_memory");
    while (skipSpace(), !rest.empty())
      readPart(parts);
    if (std::ranges::all_of(kAllAxes, [&](Axis axis) { return parts.digits(axis).empty(); }))
      for (int dim = parts.shape.size(); dim--;)
        parts.offsets.push_back({parts.shape[dim], dim, 1});
    return parts;
  }

private:
  void readPart(LayoutParts &parts) {
    if (take("swizzle")) {
      parts.swizzle = {numberAfter("("), numberAfter(","), numberAfter(",")};
      return expect(")");
    }
    if (take("pad")) {
      parts.padding = {numberAfter("("), numberAfter(",")};
      return expect(")");
    }
    if (take("xor")) {
      expect("[");
      do {
        int dim = numberAfter("d"), bit = numberAfter("*");
        expect(":");
        parts.flips.push_back({dim, bit, numberAfter("d"), numberAfter("*")});
      } while (take(","));
      return expect("]");
    }
    for (Axis axis : kAllAxes) {
      if (!take(axisName(axis, parts.inTensorMemory)))
        continue;
      expect("[");
      do
        parts.digits(axis).push_back(digit());
      while (take(","));
      return expect("]");
    }
    fail(parts.inTensorMemory ? "column, lane, block or pad"
                              : "register, lane, warp, offset, swizzle, pad or xor");
  }

  Digit digit() {
    int extent = number();
    expect(":");
    if (take("copy"))
      return Digit::copies(extent);
    if (!take("d"))
      fail("a dimension such as d0, or copy");
    return {extent, number(), take("*") ? number() : 1};
  }

  int numberAfter(std::string_view token) {
    expect(token);
    return number();
  }

  int number() {
    skipSpace();
    int value = 0;
    auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
    if (error != std::errc() || value < 0)
      fail("a number from 0 to 2147483647");
    rest.remove_prefix(end - rest.data());
    return value;
  }

  void skipSpace() { rest.remove_prefix(std::min(rest.find_first_not_of(" \t\n"), rest.size())); }

  bool take(std::string_view token) {
    skipSpace();
    if (!rest.starts_with(token))
      return false;
    rest.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token))
      fail(concat("'", token, "'"));
  }

  [[noreturn]] void fail(std::string_view wanted) const {
    throw Error(Code::Syntax, concat("expected ", wanted, " at column ",
                                     text.size() - rest.size() + 1, " of the layout '", text, "'"));
  }

  std::string_view text, rest;
};

} // namespace

Layout Layout::parse(std::string_view text) { return Layout(LayoutReader(text).read()); }

std::string Layout::toString() const {
  std::string text = rank() ? join(shape(), "x") : "scalar";
  if (isInTensorMemory())
    text += " tensor_memory";
  for (Axis axis : kAllAxes) {
    std::vector<std::string> words;
    for (const Digit &digit : digits(axis))
      words.push_back(digitText(digit));
    if (!words.empty())
      text += concat(" ", axisName(axis, isInTensorMemory()), "[", join(words, ", "), "]");
  }
  std::vector<std::string> flips;
  for (auto [dim, bit, byDim, byBit] : all.flips)
    flips.push_back(concat("d", dim, "*", bit, ":d", byDim, "*", byBit));
  if (!flips.empty())
    text += concat(" xor[", join(flips, ", "), "]");
  if (swizzle())
    text += concat(" swizzle(", swizzle().bits, ", ", swizzle().base, ", ", swizzle().shift, ")");
  if (padding())
    text += concat(" pad(", padding().every, ", ", padding().amount, ")");
  return text;
}

} // namespace heddle

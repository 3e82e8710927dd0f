#include "data/Types.h"

#include "support/Strings.h"

namespace repl {

bool isIntegerType(const std::string &type) { return type.find('f') == std::string::npos; }

bool isSignedType(const std::string &type) { return type[0] != 'u' && type != "i1"; }

int widthOf(const std::string &type) {
  return std::stoi(type.substr(type.find_first_of("0123456789")));
}

std::string commonType(const std::string &left, const std::string &right) {
  if (left == right || right == "i1")
    return left;
  if (left == "i1" || (isIntegerType(left) && !isIntegerType(right)))
    return commonType(right, left);
  int width = widthOf(left), otherWidth = widthOf(right);
  if (!isIntegerType(right))
    return width == 64 || otherWidth == 64 ? "f64" : "f32";
  // A float type holds the integers of half its width.
  if (!isIntegerType(left))
    return otherWidth > 16 || width == 64 ? "f64" : otherWidth <= 8 && width >= 16 ? left : "f32";
  if (isSignedType(left) == isSignedType(right))
    return width > otherWidth ? left : right;
  int needed =
      isSignedType(left) ? std::max(width, 2 * otherWidth) : std::max(2 * width, otherWidth);
  return needed > 64 ? "f64" : concat("i", needed);
}

} // namespace repl

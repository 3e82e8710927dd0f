#include "values/Samples.h"

#include "llvm/ADT/STLExtras.h"

namespace heddle {
namespace {

template <typename Function>
Samples pointwise(const Samples &left, const Samples &right, Function function) {
  if (!left.isKnown() || !right.isKnown())
    return {};
  Samples result{{}, left.shifted || right.shifted};
  result.values.resize_for_overwrite(std::max(left.values.size(), right.values.size()));
  for (size_t thread = 0; thread < result.values.size(); ++thread)
    result.values[thread] = function(left[thread], right[thread]);
  result.compress();
  return result;
}

} // namespace

void Samples::compress() {
  if (values.size() > 1 && llvm::all_equal(values))
    values.truncate(1);
}

Samples operator+(const Samples &left, const Samples &right) {
  return pointwise(left, right, std::plus<uint64_t>());
}

Samples operator-(const Samples &left, const Samples &right) {
  return pointwise(left, right, std::minus<uint64_t>());
}

Samples operator*(const Samples &left, const Samples &right) {
  auto isFactor = [](const Samples &samples) { return samples.isExact() && samples.isUniform(); };
  if ((left.shifted && !isFactor(right)) || (right.shifted && !isFactor(left)))
    return left.isUniform() && right.isUniform() ? Samples::uniform() : Samples();
  return pointwise(left, right, std::multiplies<uint64_t>());
}

Samples combine(const Samples &left, const Samples &right,
                llvm::function_ref<std::optional<int64_t>(int64_t, int64_t)> function) {
  if (!left.isExact() || !right.isExact())
    return left.isUniform() && right.isUniform() ? Samples::uniform() : Samples();
  bool isDefined = true;
  Samples result = pointwise(left, right, [&](int64_t a, int64_t b) {
    std::optional<int64_t> value = function(a, b);
    isDefined &= value.has_value();
    return value.value_or(0);
  });
  return isDefined ? result : Samples();
}

} // namespace heddle

#include "Catalogue.h"
#include "Handles.h"

#include "hardware/LayoutExpression.h"
#include "layout/Banks.h"
#include "layout/Checked.h"
#include "layout/Conversion.h"
#include "strings/Text.h"

using namespace heddle;
using namespace heddle::capi;

namespace {

Axis axisOf(heddle_axis axis) {
  static_assert(int(Axis::Lane) == HEDDLE_AXIS_LANE && int(Axis::Offset) == HEDDLE_AXIS_OFFSET);
  return Axis(checkedEnum(axis, HEDDLE_AXIS_OFFSET, "heddle_axis"));
}

const Layout &fragmentOf(const heddle_layout *handle) {
  const Layout &layout = required(handle, "fragment").layout;
  if (layout.isShared())
    throw Error(Code::Argument, "a shared layout has offsets, and no lanes");
  return layout;
}

Coordinates elementOf(const Layout &layout, const int64_t *coordinates) {
  if (layout.rank())
    required(coordinates, "coordinates");
  Coordinates element(coordinates, coordinates + layout.rank());
  checked::requireElement(layout, element);
  return element;
}

BankModel banksOf(const heddle_target *target, int elementBits) {
  if (elementBits < 1 || elementBits > 128)
    throw Error(Code::Argument, concat("an element has 1 to 128 bits, not ", elementBits));
  return target ? BankModel{unwrap(target)->sharedBanks, unwrap(target)->bankBytes} : BankModel{};
}

/// The body of a function that makes one layout from another.
template <typename Operation>
heddle_error *derive(const heddle_layout *source, heddle_layout **derived, Operation operation) {
  return guarded([&] {
    auto &made = result(derived, "the result");
    const heddle_layout &given = required(source, "layout");
    made = new heddle_layout(operation(given.layout), given.elementBits);
  });
}

} // namespace

heddle_error *heddle_layout_parse(const char *text, const heddle_target *target,
                                  heddle_layout **layout) {
  return guarded([&] {
    auto &made = result(layout, "layout");
    const IntrinsicOperand *operand = startingOperand(&required(text, "text"), unwrap(target));
    made = new heddle_layout(evaluateLayout(text, unwrap(target)),
                             operand ? bitWidth(operand->type) : 0);
  });
}

heddle_error *heddle_layout_of_type(heddle_session *session, const char *type,
                                    heddle_layout **layout) {
  return guarded([&] {
    auto &made = result(layout, "layout");
    request::LayoutOfType request{&required(type, "type")};
    made = new heddle_layout(Layout::parse(enter(session, "session").compile(request)), 0);
  });
}

void heddle_layout_destroy(heddle_layout *layout) { delete layout; }

const char *heddle_layout_text(const heddle_layout *layout) {
  return layout ? layout->text.c_str() : "";
}

size_t heddle_layout_rank(const heddle_layout *layout) {
  return layout ? layout->layout.rank() : 0;
}

const int64_t *heddle_layout_shape(const heddle_layout *layout) {
  return layout ? layout->layout.shape().data() : nullptr;
}

int64_t heddle_layout_size(const heddle_layout *layout, heddle_axis axis) {
  if (!layout || unsigned(axis) >= kAllAxes.size())
    return 0;
  return axis == HEDDLE_AXIS_OFFSET ? layout->layout.footprint() : layout->layout.size(Axis(axis));
}

int heddle_layout_equal(const heddle_layout *first, const heddle_layout *second) {
  return first && second && first->layout == second->layout;
}

int32_t heddle_layout_element_bits(const heddle_layout *layout) {
  return layout ? layout->elementBits : 0;
}

heddle_error *heddle_layout_apply(const heddle_layout *fragment, heddle_place place,
                                  int64_t *coordinates) {
  return guarded([&] {
    const Layout &layout = fragmentOf(fragment);
    for (auto [axis, number] : {std::pair{Axis::Register, place.element},
                                {Axis::Lane, place.lane},
                                {Axis::Warp, place.warp}})
      if (int64_t end = axis == Axis::Lane ? layout.laneSpan() : layout.size(axis);
          number < 0 || number >= end)
        throw Error(Code::Argument,
                    concat("there is no ", axisName(axis, layout.isInTensorMemory()), " ", number,
                           "; they run from 0 to ", end - 1));
    if (!layout.usesLane(place.lane))
      throw Error(Code::Argument, concat("lane ", place.lane, " holds nothing"));
    if (layout.rank())
      std::ranges::copy(layout.apply({place.element, place.lane, place.warp}),
                        &required(coordinates, "coordinates"));
  });
}

heddle_error *heddle_layout_owners(const heddle_layout *fragment, const int64_t *coordinates,
                                   heddle_place *places, size_t capacity, size_t *count) {
  return guarded([&] {
    const Layout &layout = fragmentOf(fragment);
    requireListable(layout);
    std::vector<Place> owners = layout.owners(elementOf(layout, coordinates));
    required(count, "count") = owners.size();
    for (size_t i = 0; i < std::min(capacity, owners.size()); ++i)
      (&required(places, "places"))[i] = {owners[i].reg, owners[i].lane, owners[i].warp};
  });
}

heddle_error *heddle_layout_offset(const heddle_layout *shared, const int64_t *coordinates,
                                   int64_t *offset) {
  return guarded([&] {
    const Layout &layout = required(shared, "shared").layout;
    if (!layout.isShared() && layout.elementCount() > 1)
      throw Error(Code::Argument, "a fragment has lanes, and no offsets");
    required(offset, "offset") = layout.offsetOf(elementOf(layout, coordinates));
  });
}

heddle_error *heddle_layout_repeat(const heddle_layout *layout, heddle_axis axis, int64_t dim,
                                   int64_t count, heddle_layout **repeated) {
  return derive(layout, repeated, [&](const Layout &source) {
    return checked::repeat(source, axisOf(axis), dim, count);
  });
}

heddle_error *heddle_layout_replicate(const heddle_layout *fragment, heddle_axis axis,
                                      int64_t count, heddle_layout **replicated) {
  return derive(fragment, replicated, [&](const Layout &source) {
    return checked::replicate(source, axisOf(axis), count);
  });
}

heddle_error *heddle_layout_slice(const heddle_layout *fragment, int64_t dim,
                                  heddle_layout **sliced) {
  return derive(fragment, sliced,
                [&](const Layout &source) { return checked::slice(source, dim); });
}

heddle_error *heddle_layout_permute(const heddle_layout *layout, const int64_t *order,
                                    heddle_layout **permuted) {
  return derive(layout, permuted, [&](const Layout &source) {
    return checked::permute(source, {&required(order, "order"), size_t(source.rank())});
  });
}

heddle_error *heddle_layout_reshape(const heddle_layout *layout, const int64_t *shape, size_t rank,
                                    heddle_layout **reshaped) {
  return derive(layout, reshaped, [&](const Layout &source) {
    const int64_t *extents = &required(shape, "shape");
    return checked::reshape(source, Shape(extents, extents + rank));
  });
}

heddle_error *heddle_layout_invert(const heddle_layout *layout, heddle_layout **inverse) {
  return derive(layout, inverse, checked::inverse);
}

heddle_error *heddle_layout_compose(const heddle_layout *layout, const heddle_layout *other,
                                    heddle_layout **composed) {
  return derive(layout, composed, [&](const Layout &source) {
    return checked::composeWithInverse(source, required(other, "other").layout);
  });
}

heddle_error *heddle_layout_conversion(const heddle_layout *from, const heddle_layout *to,
                                       heddle_conversion *conversion) {
  return guarded([&] {
    const Layout &source = required(from, "from").layout, &goal = required(to, "to").layout;
    checked::requireConvertible(source, goal);
    required(conversion, "conversion") = heddle_conversion(classifyConversion(source, goal));
  });
}

heddle_error *heddle_layout_bank_conflicts(const heddle_layout *fragment,
                                           const heddle_layout *shared, int32_t element_bits,
                                           const heddle_target *target,
                                           heddle_bank_conflicts *conflicts) {
  return guarded([&] {
    const Layout &access = fragmentOf(fragment), &memory = required(shared, "shared").layout;
    checked::requireAccess(access, memory);
    BankConflicts found =
        conflictsOfAccess(access, memory, element_bits, banksOf(target, element_bits));
    fill(conflicts, "conflicts",
         {.access_bits = found.accessBits,
          .ways = found.ways,
          .passes = found.passes,
          .ideal_passes = found.idealPasses});
  });
}

heddle_error *heddle_layout_remove_conflicts(const heddle_layout *const *fragments, size_t count,
                                             const heddle_layout *shared, int32_t element_bits,
                                             const heddle_target *target, heddle_layout **swizzled,
                                             heddle_layout **padded) {
  return guarded([&] {
    auto &withSwizzle = result(swizzled, "swizzled"), &withPadding = result(padded, "padded");
    const Layout &memory = required(shared, "shared").layout;
    std::vector<Layout> accesses;
    for (const heddle_layout *fragment : std::span(&required(fragments, "fragments"), count))
      checked::requireAccess(accesses.emplace_back(fragmentOf(fragment)), memory);
    ConflictRemedies found =
        findRemedies(accesses, memory, element_bits, banksOf(target, element_bits));
    auto own = [&](const std::optional<Layout> &layout) {
      return layout ? std::make_unique<heddle_layout>(*layout, element_bits) : nullptr;
    };
    auto first = own(found.swizzled), second = own(found.padded);
    withSwizzle = first.release();
    withPadding = second.release();
  });
}

heddle_error *heddle_layout_explain(const heddle_layout *layout,
                                    const heddle_explain_options *options, heddle_text **text) {
  return guarded([&] {
    auto &explanation = result(text, "text");
    const heddle_layout &given = required(layout, "layout");
    PictureOptions picture = unwrap(options);
    if (given.elementBits)
      picture.elementBits = given.elementBits;
    explanation = new heddle_text{explainLayout(given.layout, picture)};
  });
}

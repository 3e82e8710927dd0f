// The host arrays of one call, on their way to the worker and back.
//
// A session's own array goes as it is. The caller's memory is copied into the session's, and views
// that overlap share one copy, so that they overlap for the function too, on any device:
//
//     a      0 1 2 3 4 5          one copy of six elements; the second argument starts 8 bytes in
//     a[2:]      2 3 4 5
//
// A view whose strides its parameter cannot describe gets a dense copy of its own, from which only
// the elements that changed come back.
#pragma once

#include "session/caller/Function.h"

namespace heddle {

class Loan {
public:
  Loan(Session &session, std::span<const CallArgument> arguments,
       std::span<const Parameter> parameters);

  /// Where the function finds an argument.
  struct Place {
    std::shared_ptr<Array> holder;
    /// Of the first element, in bytes.
    int64_t offset = 0;
    std::vector<int64_t> strides;
  };
  const Place &placeOf(size_t argument) const { return views[viewOf.at(argument)].place; }

  /// Brings what the function wrote to the caller's memory.
  void giveBack();

private:
  /// What one or more arguments stand for.
  struct View {
    std::shared_ptr<Array> array;
    /// The first of those arguments.
    size_t argument;
    bool isTensor, isPointer, mayBeWritten, keepsStrides;
    Place place;
    /// For a dense copy that may be written: what it held before the call.
    std::vector<std::byte> before;

    /// Visits what the function can reach, by its distance from the first element and its length.
    void forEachPart(llvm::function_ref<void(int64_t, size_t)> visit) const;
  };

  void copyTogether(std::span<View *const> group);
  void copyDensely(View &view);
  std::shared_ptr<Array> holderFor(Array &array, size_t bytes);
  void giveBackChanges(View &view);

  Session &session;
  std::vector<View> views;
  std::map<size_t, size_t> viewOf;
};

} // namespace heddle

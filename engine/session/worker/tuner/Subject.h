// An op that becomes a kernel, as the tuner sees it: a linalg op with those fused into it, or an
// attention.
#pragma once

#include "lowering/tensor/Group.h"
#include "session/worker/tuner/Estimate.h"
#include "session/worker/tuner/Harness.h"

namespace heddle::tuner {

/// One for each of the op's loops.
using Extents = llvm::SmallVector<int64_t>;

class Subject {
public:
  virtual ~Subject() = default;

  /// The op that takes the config.
  virtual mlir::Operation *root() const = 0;
  virtual tensors::Nest nest() const = 0;

  /// The default first, and then the most promising. Empty if the op cannot be tuned.
  virtual std::vector<std::string> candidates(const Extents &extents, size_t most) const = 0;
  /// One that shares the least code with those, to compare their results with.
  virtual std::string reference() const = 0;
  /// How far they may differ from that, as a part of its largest element. 0 if sums are exact.
  virtual double slack() const = 0;
  /// Smaller extents, at which every candidate has at least one whole tile and a few steps.
  virtual Extents sample(const Extents &extents) const = 0;

  /// The op's config is `candidate`, or if that is empty its own.
  virtual Harness harness(const Extents &extents, const std::string &candidate) const = 0;
  /// What lowering will make of that.
  virtual Work work(const Harness &harness, const Extents &extents) const = 0;
};

std::unique_ptr<Subject> subjectOf(tensors::Group group, const Target &target);
/// Null unless the op is an attention that can be tuned.
std::unique_ptr<Subject> subjectOfAttention(mlir::Operation *op, const Target &target);

} // namespace heddle::tuner

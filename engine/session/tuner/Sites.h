// In a worker: the ops of a text that can be tuned, and the device that is to judge them.
#pragma once

#include "devices/Device.h"
#include "lowering/tensor/Group.h"
#include "session/requests/Programs.h"

namespace heddle::tuner {

/// A linalg op as the user wrote it.
struct Written {
  SourceRange place, functionPlace;
  std::string function;
  /// Whether its function has a translation_info, and whether another op's config relies on that.
  bool isInConfiguredFunction = false, sharesTranslation = false;
};

struct Sites {
  /// From a request's `program`.
  explicit Sites(const Json &request);

  /// Throws unless the op is the root of a kernel.
  const tensors::Group &group(size_t id) const;

  /// The request's device if it is a GPU that suits the program. Otherwise the CPU, profiling.
  Device &judge(const Json &request) const;

  Program program;
  /// What the request or else the program asks for, and whether the program names one.
  const Target &target;
  bool declaresTarget;
  /// In the order of the text, which gives them their ids.
  std::vector<Written> ops;
  std::map<size_t, tensors::Group> kernels;
};

/// The extent of each of the root's loops, with the request's `extents` for the dynamic ones.
llvm::SmallVector<int64_t> extentsOf(const tensors::Group &group, const Json &request);

inline bool onlyEstimates(const Device &device) { return device.name() == "cpu"; }

} // namespace heddle::tuner

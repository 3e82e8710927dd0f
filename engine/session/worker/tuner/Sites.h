// The ops of a text that can be tuned, and the device that is to judge them.
#pragma once

#include "devices/Device.h"
#include "session/protocol/TunerRequests.h"
#include "session/worker/Programs.h"
#include "session/worker/tuner/Subject.h"

namespace heddle::tuner {

/// An op as the user wrote it.
struct Written {
  SourceRange place, functionPlace;
  std::string name, function;
  /// Whether its function has a translation_info, and whether another op's config relies on that.
  bool isInConfiguredFunction = false, sharesTranslation = false;
};

struct Sites {
  explicit Sites(const Program &source);

  /// Throws unless the op is the root of a kernel.
  const Subject &subject(size_t id) const;

  /// The session's device if it is a GPU that suits the program. Otherwise the CPU, profiling.
  Device &judge() const;

  LoadedProgram program;
  /// What the session or else the program asks for, and whether the program names one.
  const Target &target;
  bool declaresTarget;
  /// In the order of the text, which gives them their ids.
  std::vector<Written> ops;
  std::map<size_t, std::unique_ptr<Subject>> kernels;
};

/// The extent of each of the root's loops, with those that are `given` for the dynamic ones.
Extents extentsOf(const Subject &subject, std::vector<int64_t> given);

inline bool onlyEstimates(const Device &device) { return device.name() == "cpu"; }

} // namespace heddle::tuner

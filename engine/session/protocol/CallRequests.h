// What a worker is asked on the device's machine: about devices, arrays and functions.
#pragma once

#include "devices/Parameter.h"
#include "devices/Reports.h"
#include "session/protocol/Program.h"

namespace heddle::request {

struct OpenDevice {
  using Reply = DeviceListing;
};

struct ListDevices {
  using Reply = std::vector<DeviceListing>;
};

struct ArrayId {
  /// In the session's shared memory.
  uint64_t offset = 0;
  size_t bytes = 0;
  uint64_t version = 0;
  /// A call copies it off the device at once.
  bool writeBack = false;
};

/// To a remote worker.
struct Store {
  using Reply = Done;
  ArrayId array;
  size_t start = 0;
  std::string contents;
};

/// Brings the array to the worker's host memory, and replies with a part of it.
struct Fetch {
  using Reply = std::string;
  ArrayId array;
  size_t start = 0, size = 0;
};

/// What a function is compiled from. The worker keeps the last few.
struct FunctionId {
  Program program;
  std::string name;
  bool sanitize = false, profile = false, debug = false;
  /// For a tile kernel that takes them from its launch: the sizes of the block and the cluster.
  std::optional<std::pair<Extent3, Extent3>> teams;
  /// Empty for the session's.
  std::string device;
};

struct Prepare {
  struct Reply {
    Signature signature;
    std::vector<Variable> variables;
    /// Then only the signature's site is known.
    bool needsTeams = false;
  };
  FunctionId function;
};

/// Gives the `fresh` variables their initial values.
struct Initialize {
  using Reply = Done;
  FunctionId function;
  std::map<std::string, ArrayId> variables;
  std::vector<std::string> fresh;
};

struct Call {
  struct View {
    ArrayId array;
    /// Of the first element, in bytes.
    int64_t offset = 0;
    std::vector<int64_t> shape, strides;
  };
  struct WriterQuery {
    size_t argument = 0;
    std::vector<size_t> elements;
  };
  struct VariableState {
    bool isOnDevice = false, holdsAddresses = false;
  };
  struct Reply {
    std::vector<Result> results;
    /// The arguments whose current contents only the device has.
    std::vector<size_t> leftOnDevice;
    std::map<std::string, VariableState> variables;
    std::vector<KernelProfile> profiles;
    std::vector<std::optional<Writer>> writers;
    Timing timing;
    uint64_t debugger = 0;
  };
  FunctionId function;
  /// A scalar is its bits.
  std::vector<std::variant<uint64_t, View>> arguments;
  std::map<std::string, ArrayId> variables;
  LaunchShape launch;
  std::optional<TimingOptions> timing;
  std::optional<WriterQuery> writers;
  /// Starts a debugger in place of the call. These are the program's texts, by name.
  std::optional<std::map<std::string, std::string>> debug;
};

// The parts of a function that runs in the caller. Programs come as printStored gives them.
struct Outline {
  struct Reply {
    std::string program, target;
  };
  FunctionId function;
};

struct CompileHost {
  struct Reply {
    std::string program, object;
    std::vector<std::vector<int>> slots;
  };
  FunctionId function;
};

/// The outline of a gpu.module that was left unfinished.
struct FinishKernels {
  using Reply = std::string;
  FunctionId function;
  std::string kernels;
};

struct CompileKernels {
  using Reply = std::string;
  FunctionId function;
  std::string kernels;
};

} // namespace heddle::request

#pragma once

#include "Handles.h"
#include "session/caller/Function.h"

struct heddle_function {
  std::shared_ptr<heddle::Session> session;
  heddle::Function function;
};

namespace heddle::capi {

/// Throws unless its arrays are the session's.
Call unwrap(const heddle_call *call, const Session &session);

/// Stands for one of an array of DLTensor, and does not keep its memory.
std::shared_ptr<Array> lentTensor(const void *tensors, size_t index);

} // namespace heddle::capi

// How long a call takes on its device.
#pragma once

#include "devices/Device.h"

namespace heddle {

/// Repeats `call`, which has already run once, between pairs of events. `written` is put back as it
/// was.
Timing measure(Device &device, llvm::function_ref<void()> call,
               std::span<const std::span<std::byte>> written, const TimingOptions &options);

} // namespace heddle

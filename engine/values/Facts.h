// What is known of one SSA value of a kernel.
//
// In a block of 128 threads, with `n` a kernel argument and `k` counting from 0 to 256 by 64:
//
//     value                 samples           agreement   multiple   range
//     %tid / 32             0 ... 3, exact    warp        1          0 to 3
//     %k + (%tid << 3)      shifted           thread      8          0 to 1264
//     %n * 16               shifted           block       16         any
//     load %a[%tid / 32]    unknown           warp        1          any
#pragma once

#include "dialects/tile/Tile.h"
#include "values/Samples.h"

#include "mlir/Interfaces/InferIntRangeInterface.h"

namespace heddle {

struct Facts {
  Samples samples;
  /// The widest team whose threads have the same value, when they compute it together.
  tile::Scope agreement = tile::Scope::Thread;
  /// So many of an integer's lowest bits are zero. Unlike other divisors, those survive overflow.
  int zeros = 0;
  mlir::IntegerValueRange range = mlir::IntegerValueRange();

  bool operator==(const Facts &) const = default;
};

} // namespace heddle

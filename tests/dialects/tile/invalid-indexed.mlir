// RUN: heddle opt %s --split-input-file --verify-diagnostics

gpu.module @m {
  gpu.func @f(%x: memref<8x8xf32>, %i: index) kernel {
    %t = arith.constant dense<0.0> : tensor<4x8xf32>
    %n = arith.constant dense<0> : tensor<8xi32>
    // expected-error@+1 {{for each element of 4x8, or for each row}}
    %r = tile.gather %x[%n, %i] : memref<8x8xf32>[tensor<8xi32>, index] to tensor<4x8xf32>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f(%x: memref<8x8xf32>, %i: index) kernel {
    %t = arith.constant dense<0.0> : tensor<4x8xf32>
    %n = arith.constant dense<0> : tensor<8xi32>
    // expected-error@+1 {{has 1 indices}}
    tile.scatter %t to %x[%i] : tensor<4x8xf32> to memref<8x8xf32>[index]
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f(%x: memref<8x8xf32>, %i: index) kernel {
    %t = arith.constant dense<0.0> : tensor<4x8xf32>
    %n = arith.constant dense<0> : tensor<8xi32>
    // expected-error@+1 {{fills a tile.alloc}}
    tile.gather_copy %x[%n, %i] to %x : memref<8x8xf32>[tensor<8xi32>, index] to memref<8x8xf32>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f(%x: memref<8x8xf32>, %i: index) kernel {
    %t = arith.constant dense<0.0> : tensor<4x8xf32>
    %n = arith.constant dense<0> : tensor<8xi32>
    // expected-error@+1 {{cannot apply addi to 'f32'}}
    %r = tile.atomic addi %t to %x[%i, %i] : tensor<4x8xf32> to memref<8x8xf32>[index, index]
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f(%x: memref<8x8xf32>, %i: index) kernel {
    %t = arith.constant dense<0.0> : tensor<4x8xf32>
    %n = arith.constant dense<0> : tensor<8xi32>
    // expected-error@+1 {{one of relaxed, acquire}}
    %r = tile.atomic addf %t to %x[%i, %i] {order = "strict"} : tensor<4x8xf32> to memref<8x8xf32>[index, index]
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f(%x: memref<8x8xf32>, %i: index) kernel {
    %t = arith.constant dense<0.0> : tensor<4x8xf32>
    %n = arith.constant dense<0> : tensor<8xi32>
    // expected-error@+1 {{needs a region that takes}}
    %r = tile.scan %t along 0 { ^bb0(%a: f32): tile.yield %a : f32 } : tensor<4x8xf32> to tensor<4x8xf32>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f(%x: memref<8x8xf32>, %i: index) kernel {
    %t = arith.constant dense<0.0> : tensor<4x8xf32>
    %n = arith.constant dense<0> : tensor<8xi32>
    // expected-error@+1 {{ends in a tile.yield}}
    %r = tile.scan %t along 0 { ^bb0(%a: f32, %b: f32): tile.yield %i : index } : tensor<4x8xf32> to tensor<4x8xf32>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f(%x: memref<8x8xf32>, %i: index) kernel {
    %t = arith.constant dense<0.0> : tensor<4x8xf32>
    %n = arith.constant dense<0> : tensor<8xi32>
    // expected-error@+1 {{only computes on scalars}}
    %r = tile.scan %t along 0 { ^bb0(%a: f32, %b: f32): %c = memref.load %x[%i, %i] : memref<8x8xf32> tile.yield %c : f32 } : tensor<4x8xf32> to tensor<4x8xf32>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f(%x: memref<8x8xf32>, %i: index) kernel {
    %t = arith.constant dense<0.0> : tensor<4x8xf32>
    %n = arith.constant dense<0> : tensor<8xi32>
    // expected-error@+1 {{without axis 1 is 4}}
    %r = tile.reduce_with %t along 1 { ^bb0(%a: f32, %b: f32): tile.yield %a : f32 } : tensor<4x8xf32> to tensor<8xf32>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f(%x: memref<8x8xf32>, %i: index) kernel {
    %t = arith.constant dense<0.0> : tensor<4x8xf32>
    %n = arith.constant dense<0> : tensor<8xi32>
    // expected-error@+1 {{has no axis 2}}
    %r:2 = tile.sort %t along 2 : tensor<4x8xf32> to tensor<4x8xf32>, tensor<4x8xi32>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f(%x: memref<8x8xf32>, %i: index) kernel {
    %t = arith.constant dense<0.0> : tensor<4x8xf32>
    %n = arith.constant dense<0> : tensor<8xi32>
    // expected-error@+1 {{needs a tile of}}
    %r = tile.take %t[%n] along 0 : tensor<4x8xf32>[tensor<8xi32>] to tensor<8xf32>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f(%x: memref<8x8xf32>, %i: index) kernel {
    %t = arith.constant dense<0.0> : tensor<4x8xf32>
    %n = arith.constant dense<0> : tensor<8xi32>
    // expected-error@+1 {{takes 8 from 1 on along axis 1, which has 8}}
    %r = tile.slice %t[0, 1] : tensor<4x8xf32> to tensor<4x8xf32>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f(%x: memref<8x8xf32>, %i: index) kernel {
    %t = arith.constant dense<0.0> : tensor<4x8xf32>
    %n = arith.constant dense<0> : tensor<8xi32>
    // expected-error@+1 {{makes axis 0 8 long, not 4}}
    %r = tile.concat %t, %t along 0 : tensor<4x8xf32>, tensor<4x8xf32> to tensor<4x8xf32>
    gpu.return
  }
}

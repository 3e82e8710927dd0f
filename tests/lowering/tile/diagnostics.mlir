// RUN: heddle opt %s --split-input-file --verify-diagnostics -o /dev/null \
// RUN:   --tile-prepare=target=sm_80 --tile-infer-layouts=target=sm_80 \
// RUN:   --tile-reserve-scratch=target=sm_80 --tile-pipeline-loops=target=sm_80 \
// RUN:   --tile-pack-buffers=target=sm_80 --tile-insert-barriers=target=sm_80 \
// RUN:   --tile-dispatch=target=sm_80

gpu.module @m {
  // expected-error@+1 {{tiles need one constant block size}}
  gpu.func @f() kernel {
    tile.barrier
    gpu.return
  }
}

// -----

gpu.module @m {
  // expected-error@+1 {{tiles need one constant cluster size}}
  gpu.func @f() kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    tile.barrier by cluster
    gpu.return
  }
}

// -----

gpu.module @m {
  // expected-error@+1 {{has no clusters}}
  gpu.func @f() kernel attributes {known_block_size = array<i32: 64, 1, 1>, known_cluster_size = array<i32: 2, 1, 1>} {
    tile.barrier by cluster
    gpu.return
  }
}

// -----

gpu.module @m {
  // expected-error@+1 {{a tensor cannot be passed into a kernel}}
  gpu.func @f(%t: tensor<4xf32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    tile.barrier
    gpu.return
  }
}

// -----

gpu.module @m {
  // expected-error@+1 {{needs structured control flow}}
  gpu.func @f() kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    tile.barrier
    cf.br ^next
    ^next:
    gpu.return
  }
}

// -----

gpu.module @m {
  func.func @endless() -> tensor<64xf32> {
    tile.barrier
    ub.unreachable
  }
  gpu.func @f(%out: memref<64xf32>, %i: index) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-error@+1 {{ends in 'return'}}
    %t = func.call @endless() : () -> tensor<64xf32>
    tile.store %t to %out[%i] : tensor<64xf32> to memref<64xf32>
    gpu.return
  }
}

// -----

gpu.module @m {
  func.func @again() {
    tile.barrier
    // expected-error@+1 {{cannot recurse}}
    func.call @again() : () -> ()
    return
  }
  gpu.func @f() kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    func.call @again() : () -> ()
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f() kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-error@+1 {{a constant tile lists its elements}}
    %t = arith.constant sparse<[[0]], [1]> : tensor<2xi32>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f() kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-error@+1 {{tensor.empty does not work on register tiles}}
    %t = tensor.empty() : tensor<2xi32>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f() kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-error@+1 {{elements in a register tile}}
    %t = tile.iota along 0 : tensor<2048x1024xi32>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f(%x: memref<1024x512xi8>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-error@+1 {{each thread would hold 8192 elements}}
    %t = tile.load %x : memref<1024x512xi8> to tensor<1024x512xi8>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f() kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-error@+1 {{does not divide into warpgroups of 128}}
    tile.barrier by warpgroup
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f(%x: memref<16x16xf32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %tid = gpu.thread_id x
    %c40 = arith.constant 40 : index
    %few = arith.cmpi ult, %tid, %c40 : index
    scf.if %few {
      // expected-error@+1 {{let through 40 of the block's 64}}
      tile.copy by warp %x to %x : memref<16x16xf32> to memref<16x16xf32>
    }
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f(%x: memref<16x16xf32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-note@+1 {{this one is by warp}}
    %t = tile.load by warp %x : memref<16x16xf32> to tensor<16x16xf32>
    // expected-error@+1 {{a tile stays with one team}}
    tile.store %t to %x : tensor<16x16xf32> to memref<16x16xf32>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f(%x: memref<32xf32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-error@+1 {{32 lanes and 2 warps}}
    %t = tile.load %x : memref<32xf32> to tensor<32xf32, #tile.layout<"32 lane[32:d0]">>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f(%x: memref<16x16xf32>, %v: f32) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-error@+1 {{has no variant 'tma'; it has}}
    tile.fill %v to %x {tile.variant = "tma"} : memref<16x16xf32>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f(%x: memref<16x16xf32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %t = tile.load %x : memref<16x16xf32> to tensor<16x16xf32>
    // expected-remark@+1 {{1024 bytes move between warps}}
    %turned = tile.transpose %t : tensor<16x16xf32> to tensor<16x16xf32>
    %u = arith.addf %t, %turned : tensor<16x16xf32>
    tile.store %u to %x : tensor<16x16xf32> to memref<16x16xf32>
    gpu.return
  }
}

// -----

!large = memref<256x256xf32, #gpu.address_space<workgroup>>
gpu.module @m {
  // expected-error@+1 {{the tiles need 262144 bytes of workgroup memory at once, but sm_80 has}}
  gpu.func @f(%v: f32) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-note@+1 {{262144 bytes for this tile.alloc}}
    %s = tile.alloc : !large
    tile.fill %v to %s : !large
    gpu.return
  }
}

// -----

!small = memref<4x4xf32, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @f(%v: f32, %i: index) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-error@+1 {{only tile ops can use a buffer whose layout is not row-major}}
    %s = tile.alloc {layout = #tile.layout<"4x4 offset[4:d0, 4:d1]">} : !small
    memref.store %v, %s[%i, %i] : !small
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f() kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-error@+1 {{this emitter takes 128 threads, but the block has 64}}
    %place:4 = tile.warp.binding #tile.emitter<>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @f() kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-error@+1 {{sm_80 has no matrix instruction that multiplies 'f8E5M2'}}
    %place:4 = tile.warp.binding #tile.emitter<a_dtype = f8E5M2, b_dtype = f8E5M2, chunk = 32>
    gpu.return
  }
}

// -----

!stage = memref<128x128xf32, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @f(%x: memref<?x?xf32>, %i: index) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %s = tile.alloc : !stage
    // expected-remark@+1 {{so the loop gets 2}}
    scf.for %k = %i to %i step %i {
      tile.copy %x[%k, %k] to %s : memref<?x?xf32> to !stage
    } {tile.stages = 4}
    gpu.return
  }
}

// -----

!stage = memref<16x16xf32, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @f(%x: memref<?x?xf32>, %i: index) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %s = tile.alloc : !stage
    scf.for %k = %i to %i step %i {
      // expected-warning@+1 {{the loop may write to its source}}
      tile.copy %x[%k, %k] to %s : memref<?x?xf32> to !stage
      tile.copy %s to %x[%i, %k] : !stage to memref<?x?xf32>
    } {tile.stages = 2}
    gpu.return
  }

  gpu.func @either(%x: memref<?x?xf32>, %y: memref<?x?xf32>, %i: index, %first: i1) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %s = tile.alloc : !stage
    %out = arith.select %first, %x, %y : memref<?x?xf32>
    scf.for %k = %i to %i step %i {
      // expected-warning@+1 {{the loop may write to its source}}
      tile.copy %x[%k, %k] to %s : memref<?x?xf32> to !stage
      tile.copy %s to %out[%i, %k] : !stage to memref<?x?xf32>
    } {tile.stages = 2}
    gpu.return
  }
}

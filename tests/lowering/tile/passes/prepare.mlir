// RUN: heddle opt %s --split-input-file --verify-diagnostics --tile-prepare | FileCheck %s

// A helper that takes tiles is inlined, and the launch's block size becomes the kernel's.
// CHECK-LABEL: gpu.func @negate
// CHECK-SAME: known_block_size = array<i32: 96, 1, 1>
// CHECK-NOT: call
// CHECK: arith.negf {{.*}} : tensor<192xf32>
module attributes {gpu.container_module} {
  gpu.module @m {
    func.func private @flip(%t: tensor<192xf32>) -> tensor<192xf32> {
      %n = arith.negf %t : tensor<192xf32>
      return %n : tensor<192xf32>
    }
    gpu.func @negate(%x: memref<192xf32>) kernel {
      %t = tile.load %x : memref<192xf32> to tensor<192xf32>
      %n = func.call @flip(%t) : (tensor<192xf32>) -> tensor<192xf32>
      tile.store %n to %x : tensor<192xf32> to memref<192xf32>
      gpu.return
    }
  }
  func.func @host(%x: memref<192xf32>) {
    %c1 = arith.constant 1 : index
    %c96 = arith.constant 96 : index
    gpu.launch_func @m::@negate blocks in (%c1, %c1, %c1) threads in (%c96, %c1, %c1)
        args(%x : memref<192xf32>)
    return
  }
}

// -----

gpu.module @m {
  gpu.func @ragged(%x: memref<8xf32>, %v: f32) kernel attributes {known_block_size = array<i32: 160, 1, 1>} {
    // expected-error @below {{warpgroups}}
    tile.fill by warpgroup %v to %x : memref<8xf32>
    gpu.return
  }
}

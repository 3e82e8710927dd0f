// RUN: not heddle compile %s --target gfx942 --emit threads 2>&1 | FileCheck %s

gpu.module @m {
  gpu.func @f(%x: memref<16x16xf32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %t = tile.load %x : memref<16x16xf32> to tensor<16x16xf32>
    // CHECK: no-variant.mlir:[[@LINE+3]]:{{.*}} error: no variant of tile.store fits on gfx942 [no-variant]
    // CHECK: stmatrix (priority 10): needs that the target has stmatrix, and that
    // CHECK: vector (priority 0): 'stmatrix' is forced
    tile.store %t to %x {tile.variant = "stmatrix"} : tensor<16x16xf32> to memref<16x16xf32>
    gpu.return
  }
}

// RUN: heddle opt %s --tile-infer-layouts --tile-reserve-scratch | FileCheck %s

!tile = tensor<32x4xf32, #tile.layout<"32x4 lane[32:d0] warp[4:d1]">>
gpu.module @m {
  // CHECK-LABEL: @both_axes
  gpu.func @both_axes(%x: memref<32x4xf32>, %rows: memref<32xf32>, %columns: memref<4xf32>) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = tile.load %x : memref<32x4xf32> to !tile
    // Shuffles do within a warp.
    // CHECK: tile.reduce max %{{.*}} along 0 :
    %down = tile.reduce max %t along 0 : !tile to tensor<4xf32>
    // Each of four warps hands over 32 floats.
    // CHECK: tile.reduce max %{{.*}} along 1 {tile.scratch = 512 : i64}
    %across = tile.reduce max %t along 1 : !tile to tensor<32xf32>
    tile.store %down to %columns : tensor<4xf32> to memref<4xf32>
    tile.store %across to %rows : tensor<32xf32> to memref<32xf32>
    gpu.return
  }
}

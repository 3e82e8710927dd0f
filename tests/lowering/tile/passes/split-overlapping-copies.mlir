// RUN: heddle opt %s --tile-split-overlapping-copies | FileCheck %s

!shared = memref<256xi32, #gpu.address_space<workgroup>>
gpu.module @m {
  // CHECK-LABEL: @shift
  // CHECK: %[[TILE:.*]] = tile.load
  // CHECK: tile.store %[[TILE]]
  // CHECK-NOT: tile.copy
  gpu.func @shift(%x: memref<512xi32>) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %low = memref.subview %x[0] [256] [1] : memref<512xi32> to memref<256xi32, strided<[1]>>
    %c3 = arith.constant 3 : index
    tile.copy %x[%c3] to %low : memref<512xi32> to memref<256xi32, strided<[1]>>
    gpu.return
  }

  // CHECK-LABEL: @stage
  // CHECK-NOT: tile.load
  // CHECK: tile.copy
  gpu.func @stage(%x: memref<256xi32>) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %buffer = tile.alloc : !shared
    tile.copy %x to %buffer : memref<256xi32> to !shared
    gpu.return
  }
}

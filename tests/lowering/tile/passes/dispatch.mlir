// RUN: heddle opt %s --tile-infer-layouts --tile-dispatch | FileCheck %s
// RUN: not heddle opt %s --tile-dispatch 2>&1 | FileCheck %s --check-prefix=EARLY

// Each of 128 threads has 4 of the 512 elements. Static sizes leave no bounds to test.
// CHECK: gpu.thread_id
// CHECK: vector.load {{.*}} vector<4xi32>
// CHECK: arith.muli {{.*}} : vector<4xi32>
// CHECK: vector.store {{.*}} vector<4xi32>
// CHECK-NOT: tile.

// EARLY: run tile-infer-layouts first
gpu.module @m {
  gpu.func @square(%x: memref<512xi32>) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = tile.load %x : memref<512xi32> to tensor<512xi32>
    %s = arith.muli %t, %t : tensor<512xi32>
    tile.store %s to %x : tensor<512xi32> to memref<512xi32>
    gpu.return
  }
}

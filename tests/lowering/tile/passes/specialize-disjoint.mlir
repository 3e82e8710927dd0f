// RUN: heddle opt %s --tile-infer-layouts --tile-specialize-disjoint | FileCheck %s

// Reading ahead is right only if %y is not a later part of %x.
// CHECK: gpu.func @stream(
// CHECK-NOT: heddle.disjoint
// CHECK-SAME: heddle.specialized = @m_disjoint::@stream_disjoint
// CHECK: gpu.func @stream_disjoint(%{{.*}}: memref<?xi32>, %{{.*}}: memref<?xi32> {heddle.disjoint}
!shared = memref<512xi32, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @stream(%x: memref<?xi32>, %y: memref<?xi32>, %n: index) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c512 = arith.constant 512 : index
    %buffer = tile.alloc : !shared
    scf.for %i = %c0 to %n step %c512 {
      tile.copy %x[%i] to %buffer : memref<?xi32> to !shared
      %t = tile.load %buffer : !shared to tensor<512xi32>
      tile.store %t to %y[%i] : tensor<512xi32> to memref<?xi32>
    } {tile.stages = 3}
    gpu.return
  }
}

// CHECK: gpu.func @clear(
// CHECK-NOT: disjoint
gpu.module @other {
  gpu.func @clear(%x: memref<64xf32>, %v: f32) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    tile.fill %v to %x : memref<64xf32>
    gpu.return
  }
}

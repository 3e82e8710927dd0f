// RUN: heddle opt %s --tile-infer-layouts=target=sm_80 --tile-pipeline-loops=target=sm_80 | FileCheck %s
// RUN: heddle opt %s --tile-infer-layouts=target=sm_75 --tile-pipeline-loops=target=sm_75 | FileCheck %s --check-prefix=TURING

// Three slots: the copies run two iterations ahead, so one may still be pending at the wait.
// CHECK: tile.alloc {{.*}}memref<3x512xi32
// CHECK: tile.copy async
// CHECK: tile.commit
// CHECK: scf.for
// CHECK: tile.wait 1
// CHECK: tile.copy async
// CHECK: tile.load
// CHECK-NOT: tile.stages

// Without cp.async there is one buffer, and two tiles wait in registers.
// TURING: tile.alloc {{.*}}memref<512xi32
// TURING-COUNT-2: tile.load %arg0
// TURING: iter_args(%[[NOW:[a-z0-9]*]] = %{{.*}}, %[[NEXT:[a-z0-9]*]] = %
// TURING-NEXT: tile.store %[[NOW]]
// TURING: %[[LATER:.*]] = tile.load %arg0
// TURING: scf.yield %[[NEXT]], %[[LATER]]
!shared = memref<512xi32, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @stream(%x: memref<?xi32>, %y: memref<?xi32> {heddle.disjoint}, %n: index) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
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

// RUN: heddle opt %s --tile-infer-layouts --tile-pack-buffers --tile-insert-barriers | FileCheck %s

!shared = memref<512xf32, #gpu.address_space<workgroup>>
gpu.module @m {
  // Between a write and a read, and between a read and the next round's write, but not two reads.
  // CHECK: scf.for
  // CHECK-NEXT: tile.barrier
  // CHECK-NEXT: tile.fill
  // CHECK-NEXT: tile.barrier
  // CHECK-NEXT: tile.load
  // CHECK-NEXT: tile.load
  // CHECK-NOT: tile.barrier
  gpu.func @rounds(%v: f32, %n: index) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %buffer = tile.alloc : !shared
    scf.for %i = %c0 to %n step %c1 {
      tile.fill %v to %buffer : !shared
      %a = tile.load %buffer[%c1] : !shared to tensor<256xf32>
      %b = tile.load %buffer[%i] : !shared to tensor<256xf32>
    }
    gpu.return
  }
}

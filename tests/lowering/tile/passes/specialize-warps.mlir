// RUN: heddle opt %s --tile-infer-layouts --tile-reserve-scratch --tile-specialize-warps | FileCheck %s

// A Gram matrix, for which one staged buffer is both operands.
// CHECK: gpu.func @gram({{.*}}heddle.specialized = @m_tma::@gram_tma
// CHECK: tile.copy
// CHECK: gpu.func @gram_tma({{.*}}heddle.tensor_map{{.*}}known_block_size = array<i32: 256, 1, 1>
// CHECK: tile.alloc {{.*}}memref<3x64x64xf16
// CHECK: tile.acquire
// CHECK: tile.mma
// CHECK: tile.await {{.*}} leaving 1
// CHECK: tile.release
// CHECK: tile.reserve
// CHECK: tile.tma_load
!shared = memref<64x64xf16, #gpu.address_space<workgroup>>
!acc = tensor<64x64xf32>
gpu.module @m {
  gpu.func @gram(%x: memref<64x?xf16>, %y: memref<64x64xf32>, %n: index) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c64 = arith.constant 64 : index
    %zero = arith.constant dense<0.0> : !acc
    %buffer = tile.alloc : !shared
    %sum = scf.for %k = %c0 to %n step %c64 iter_args(%acc = %zero) -> !acc {
      tile.copy %x[%c0, %k] to %buffer : memref<64x?xf16> to !shared
      %next = tile.mma %buffer, transposed %buffer, %acc : !shared, !shared -> !acc
      scf.yield %next : !acc
    } {tile.stages = 3}
    tile.store %sum to %y : !acc to memref<64x64xf32>
    gpu.return
  }
}

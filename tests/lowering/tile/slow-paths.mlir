// RUN: heddle check %s --target sm_90a 2>&1 | FileCheck %s

!left = memref<16x64xf16, #gpu.address_space<workgroup>>
!square = memref<64x64xf16, #gpu.address_space<workgroup>>
!matrix = memref<?x?xf16>
gpu.module @m {
  gpu.func @thin(%x: !matrix, %y: memref<16x64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c64 = arith.constant 64 : index
    %zero = arith.constant dense<0.0> : tensor<16x64xf32>
    %a = tile.alloc : !left
    %b = tile.alloc : !square
    %sum = scf.for %k = %c0 to %n step %c64 iter_args(%acc = %zero) -> tensor<16x64xf32> {
      tile.copy %x[%c0, %k] to %a : !matrix to !left
      tile.copy %x[%k, %c0] to %b : !matrix to !square
      // CHECK: :[[@LINE+1]]:{{.*}} this MMA uses warp_mma, since wgmma needs that the instruction and the warpgroups divide the tile [slow-path]
      %next = tile.mma %a, %b, %acc : !left, !square -> tensor<16x64xf32>
      scf.yield %next : tensor<16x64xf32>
    } {tile.stages = 2}
    tile.store %sum to %y : tensor<16x64xf32> to memref<16x64xf32>
    gpu.return
  }

  gpu.func @storing(%x: !matrix, %y: memref<?x64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c64 = arith.constant 64 : index
    %zero = arith.constant dense<0.0> : tensor<64x64xf32>
    %a = tile.alloc : !square
    scf.for %i = %c0 to %n step %c64 {
      tile.copy %x[%i, %c0] to %a : !matrix to !square
      // CHECK: :[[@LINE+1]]:{{.*}} waited for at once: the loop also writes memory, and has no other work{{.*}} [pipelining]
      %block = tile.mma %a, %a, %zero : !square, !square -> tensor<64x64xf32>
      tile.store %block to %y[%i, %c0] : tensor<64x64xf32> to memref<?x64xf32>
    } {tile.stages = 2}
    gpu.return
  }

  gpu.func @huge(%x: memref<16384xf32>) kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
    // CHECK: :[[@LINE+1]]:{{.*}} each thread has 512 elements of this tile, so they lie in its private memory
    %t = tile.load %x : memref<16384xf32> to tensor<16384xf32>
    tile.store %t to %x : tensor<16384xf32> to memref<16384xf32>
    gpu.return
  }
}

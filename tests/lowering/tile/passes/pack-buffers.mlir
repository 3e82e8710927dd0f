// RUN: heddle opt %s --split-input-file --verify-diagnostics --tile-infer-layouts --tile-pack-buffers | FileCheck %s

!large = memref<1024xf32, #gpu.address_space<workgroup>>
!small = memref<256xf32, #gpu.address_space<workgroup>>
gpu.module @m {
  // The first is dead once the second is full, so the third takes its place.
  // CHECK: tile.alloc {{.*}}tile.offset = 0 : i64{{.*}}1024xf32
  // CHECK: tile.alloc {{.*}}tile.offset = 4096 : i64
  // CHECK: tile.alloc {{.*}}tile.offset = 0 : i64{{.*}}256xf32
  gpu.func @relay(%x: memref<1024xf32>, %y: memref<256xf32>) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %first = tile.alloc : !large
    %second = tile.alloc : !small
    %third = tile.alloc : !small
    tile.copy %x to %first : memref<1024xf32> to !large
    tile.copy %first[%c0] to %second : !large to !small
    tile.copy %second to %third : !small to !small
    tile.copy %third to %y : !small to memref<256xf32>
    gpu.return
  }
}

// -----

!huge = memref<65536xf32, #gpu.address_space<workgroup>>
gpu.module @m {
  // expected-error @below {{the tiles need 262144 bytes}}
  gpu.func @hog(%v: f32) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    // expected-note @below {{262144 bytes for this tile.alloc}}
    %buffer = tile.alloc : !huge
    tile.fill %v to %buffer : !huge
    gpu.return
  }
}

// RUN: heddle opt %s --tile-infer-layouts=target=sm_80 --mlir-print-local-scope | FileCheck %s

!columns = tensor<32x4xf32, #tile.layout<"32x4 lane[32:d0] warp[4:d1]">>
gpu.module @m {
  // A written layout spreads through elementwise ops, and a reduction takes a slice of it.
  // CHECK-LABEL: @spread
  // CHECK: tile.reduce {{.*}} to tensor<4xf32, #tile.layout<"4 lane[32:copy] warp[4:d0]">>
  // CHECK: math.sqrt {{.*}}"4 lane[32:copy] warp[4:d0]"
  // CHECK-NOT: convert_layout
  gpu.func @spread(%x: memref<32x4xf32>, %y: memref<4xf32>) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = tile.load %x : memref<32x4xf32> to !columns
    %sums = tile.reduce add %t along 0 : !columns to tensor<4xf32>
    %roots = math.sqrt %sums : tensor<4xf32>
    tile.store %roots to %y : tensor<4xf32> to memref<4xf32>
    gpu.return
  }

  // With nothing to go by, each thread gets 16 consecutive bytes.
  // CHECK-LABEL: @plain
  // CHECK: tile.load {{.*}}"1024 register[8:d0] lane[32:d0*8] warp[4:d0*256]"
  gpu.func @plain(%x: memref<1024xf16>, %y: memref<1024xf16>) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = tile.load %x : memref<1024xf16> to tensor<1024xf16>
    tile.store %t to %y : tensor<1024xf16> to memref<1024xf16>
    gpu.return
  }
}

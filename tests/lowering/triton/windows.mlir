// RUN: heddle opt %s --triton-to-tiles=target=sm_80 | FileCheck %s --check-prefix=GATHER
// RUN: heddle opt %s --triton-to-tiles=target=sm_80 --canonicalize --cse --tile-find-windows | FileCheck %s

// Every access starts as a gather or a scatter.
// GATHER: gpu.func @squares({{.*}}memref<?xf32>
// GATHER-COUNT-2: tile.gather
// GATHER: tile.scatter

// Offsets that count up under a bound are a window. Squares are not.
// CHECK: tile.load
// CHECK: tile.gather
// CHECK: tile.store
// CHECK-NOT: tile.scatter
!pointers = tensor<64x!tt.ptr<f32>>
tt.func public @squares(%x: !tt.ptr<f32>, %y: !tt.ptr<f32>, %n: i32) {
  %i = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  %limit = tt.splat %n : i32 -> tensor<64xi32>
  %inside = arith.cmpi slt, %i, %limit : tensor<64xi32>
  %zero = arith.constant dense<0.0> : tensor<64xf32>
  %xs = tt.splat %x : !tt.ptr<f32> -> !pointers
  %in_order = tt.addptr %xs, %i : !pointers, tensor<64xi32>
  %first = tt.load %in_order, %inside, %zero : !pointers
  %square = arith.muli %i, %i : tensor<64xi32>
  %scattered = tt.addptr %xs, %square : !pointers, tensor<64xi32>
  %second = tt.load %scattered : !pointers
  %sum = arith.addf %first, %second : tensor<64xf32>
  %ys = tt.splat %y : !tt.ptr<f32> -> !pointers
  %to = tt.addptr %ys, %i : !pointers, tensor<64xi32>
  tt.store %to, %sum, %inside : !pointers
  tt.return
}

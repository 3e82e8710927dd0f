// RUN: heddle opt %s --split-input-file --verify-diagnostics | heddle opt - --split-input-file --mlir-print-op-generic \
// RUN:   | heddle opt - --split-input-file --canonicalize | FileCheck %s

// CHECK-LABEL: func @barriers
// CHECK-SAME: memref<4xf32, #gpu.address_space<constant>>
func.func @barriers(%vote : i1, %count : i32, %table : memref<4xf32, #gpu.address_space<constant>>) {
  // CHECK-NEXT: gpu.ballot %{{.*}} : i64
  %mask = gpu.ballot %vote : i64
  // CHECK-NEXT: %[[NAMED:.*]] = gpu.initialize_named_barrier %{{.*}} : i32 -> !gpu.named_barrier
  %named = gpu.initialize_named_barrier %count : i32 -> !gpu.named_barrier
  // CHECK-NEXT: gpu.barrier named(%[[NAMED]] : !gpu.named_barrier) memfence []
  gpu.barrier named(%named : !gpu.named_barrier) memfence []
  // Neighbours that differ in scope are not merged.
  // CHECK-NEXT: gpu.barrier scope <cluster>
  gpu.barrier scope <cluster>
  // CHECK-NEXT: gpu.barrier memfence [#gpu.address_space<workgroup>] scope <subgroup>
  gpu.barrier scope <subgroup> memfence [#gpu.address_space<workgroup>]
  // CHECK-NEXT: gpu.barrier{{$}}
  gpu.barrier scope <workgroup>
  gpu.barrier
  // CHECK-NEXT: return
  return
}

// -----

func.func @named_subgroup(%named : !gpu.named_barrier) {
  // expected-error @below {{a named barrier must have workgroup scope}}
  gpu.barrier named(%named : !gpu.named_barrier) scope <subgroup>
  return
}

// -----

func.func @fence_of_a_number() {
  // expected-error @below {{memfence takes #gpu.address_space attributes}}
  gpu.barrier memfence [3]
  return
}

// -----

func.func @unknown_scope() {
  // expected-error @below {{expected scope <subgroup>, <workgroup> or <cluster>}}
  gpu.barrier scope <grid>
  return
}

// -----

// expected-error @below {{expected address space global, workgroup, private or constant}}
func.func private @unknown_space(memref<4xf32, #gpu.address_space<texture>>)

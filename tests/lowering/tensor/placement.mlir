// RUN: heddle opt %s --split-input-file --verify-diagnostics --tensor-make-kernels | FileCheck %s

!large = memref<128x128xf32>

// CHECK-LABEL: @large
// CHECK: gpu.launch
// CHECK-NOT: linalg
// CHECK-NOT: gpu.launch
func.func @large(%a: !large, %c: !large, %x: f32) {
  linalg.fill ins(%x : f32) outs(%c : !large)
  linalg.matmul ins(%a, %a : !large, !large) outs(%c : !large)
  linalg.exp ins(%c : !large) outs(%c : !large)
  return
}

// CHECK-LABEL: @small
// CHECK-NEXT: linalg.exp
func.func @small(%a: memref<8x8xf32>) {
  linalg.exp ins(%a : memref<8x8xf32>) outs(%a : memref<8x8xf32>)
  return
}

// CHECK-LABEL: @told
// CHECK: linalg.exp
// CHECK: gpu.launch
func.func @told(%a: !large, %b: memref<8xf32>) attributes {heddle.run_on = "host"} {
  linalg.exp ins(%a : !large) outs(%a : !large)
  linalg.exp {heddle.run_on = "device"} ins(%b : memref<8xf32>) outs(%b : memref<8xf32>)
  return
}

// CHECK-LABEL: @called_in_a_loop
// CHECK-NEXT: linalg.exp
func.func @called_in_a_loop(%a: !large) {
  linalg.exp ins(%a : !large) outs(%a : !large)
  return
}

// CHECK-LABEL: @loop
// CHECK: linalg.abs
// CHECK: gpu.launch
func.func @loop(%a: !large, %b: memref<256x256xf32>, %c: memref<256x256xf32>) {
  affine.for %i = 0 to 1000 {
    func.call @called_in_a_loop(%a) : (!large) -> ()
    linalg.abs ins(%a : !large) outs(%a : !large)
    linalg.matmul ins(%b, %b : memref<256x256xf32>, memref<256x256xf32>) outs(%c : memref<256x256xf32>)
  }
  return
}

// -----

!large = memref<128x128xf32>
gpu.module @own {}

// CHECK-LABEL: @reference
// CHECK-NEXT: linalg.matmul
func.func @reference(%a: !large, %c: !large) {
  linalg.matmul ins(%a, %a : !large, !large) outs(%c : !large)
  return
}

// CHECK-LABEL: @device_memory
// CHECK: gpu.launch
func.func @device_memory(%x: f32) {
  %a = gpu.alloc() : memref<8xf32>
  linalg.fill ins(%x : f32) outs(%a : memref<8xf32>)
  return
}

// -----

// expected-error @below {{heddle.run_on is "host" or "device", not "gpu"}}
func.func @misspelt() attributes {heddle.run_on = "gpu"} {
  return
}

// -----

func.func @complex(%a: memref<8xcomplex<f32>>) {
  // expected-error @below {{this op cannot become a kernel: its operands are not all}}
  linalg.add {heddle.run_on = "device"} ins(%a, %a : memref<8xcomplex<f32>>, memref<8xcomplex<f32>>)
      outs(%a : memref<8xcomplex<f32>>)
  return
}

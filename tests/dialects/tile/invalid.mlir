// RUN: heddle opt %s --split-input-file --verify-diagnostics

func.func @f() {
  // expected-error@+1 {{belongs in a kernel}}
  tile.barrier
  return
}

// -----

gpu.module @m { func.func @f() {
  // expected-error@+1 {{at least one axis and one element}}
  %t = tile.iota along 0 : tensor<0xi32>
  return
} }

// -----

gpu.module @m { func.func @f() {
  // expected-error@+1 {{needs a #tile.layout of 4 registers}}
  %t = tile.iota along 0 : tensor<4xi32, #tile.layout<"8 lane[8:d0]">>
  return
} }

// -----

gpu.module @m { func.func @f() {
  // expected-error@+1 {{cover 4 elements}}
  %t = tile.iota along 0 : tensor<8xi32, #tile.layout<"8 lane[4:d0]">>
  return
} }

// -----

gpu.module @m { func.func @f() {
  // expected-error@+1 {{has no axis 1}}
  %t = tile.iota along 1 : tensor<4xi32>
  return
} }

// -----

gpu.module @m { func.func @f() {
  // expected-error@+1 {{makes a plain, non-empty memref}}
  %s = tile.alloc : memref<4x4xf32>
  return
} }

// -----

gpu.module @m { func.func @f() {
  // expected-error@+1 {{needs a layout of offsets}}
  %s = tile.alloc {layout = #tile.layout<"8 lane[8:d0]">} : memref<8xf32, #gpu.address_space<workgroup>>
  return
} }

// -----

gpu.module @m { func.func @f(%s: memref<4x4xf32>, %i: index) {
  // expected-error@+1 {{takes the result of a tile.alloc}}
  %t = tile.slot %s[%i] : memref<4x4xf32> to memref<4xf32>
  return
} }

// -----

gpu.module @m { func.func @f(%i: index) {
  %s = tile.alloc : memref<2x4xf32, #gpu.address_space<workgroup>>
  // expected-error@+1 {{without its first axis}}
  %t = tile.slot %s[%i] : memref<2x4xf32, #gpu.address_space<workgroup>> to memref<2xf32, #gpu.address_space<workgroup>>
  return
} }

// -----

gpu.module @m { func.func @f(%x: memref<4x4xf32>, %i: index) {
  // expected-error@+1 {{but both have them}}
  tile.copy %x[%i, %i] to %x[%i, %i] : memref<4x4xf32> to memref<4x4xf32>
  return
} }

// -----

gpu.module @m { func.func @f(%x: memref<?xf32>) {
  // expected-error@+1 {{needs a static, non-empty shape}}
  tile.copy %x to %x : memref<?xf32> to memref<?xf32>
  return
} }

// -----

gpu.module @m { func.func @f(%x: memref<4x4xf32>, %y: memref<4x4xf16>) {
  // expected-error@+1 {{does not convert elements}}
  tile.copy %x to %y : memref<4x4xf32> to memref<4x4xf16>
  return
} }

// -----

gpu.module @m { func.func @f(%x: memref<0xf32>, %v: f32) {
  // expected-error@+1 {{needs a buffer with at least one axis}}
  tile.fill %v to %x : memref<0xf32>
  return
} }

// -----

gpu.module @m { func.func @f(%x: memref<8x4xf32>) {
  // expected-error@+1 {{which is not the whole tile of 4x4}}
  %t = tile.load %x : memref<8x4xf32> to tensor<4x4xf32>
  return
} }

// -----

gpu.module @m { func.func @f(%x: memref<4x4xf32>, %i: index) {
  // expected-error@+1 {{has 1 indices}}
  %t = tile.load %x[%i] : memref<4x4xf32> to tensor<4x4xf32>
  return
} }

// -----

gpu.module @m { func.func @f(%x: memref<4xf32>, %i: index, %t: tensor<4x4xf32>) {
  // expected-error@+1 {{cannot fit a tile of 2 axes}}
  tile.store %t to %x[%i] : tensor<4x4xf32> to memref<4xf32>
  return
} }

// -----

!odd = memref<4xf32, affine_map<(i) -> (i mod 2)>>
gpu.module @m { func.func @f(%x: !odd) {
  // expected-error@+1 {{needs strided memory}}
  %t = tile.load %x : !odd to tensor<4xf32>
  return
} }

// -----

gpu.module @m { func.func @f(%t: tensor<4xf32>) {
  // expected-error@+1 {{multiplies tiles of two axes}}
  %u = tile.mma %t, %t, %t : tensor<4xf32>, tensor<4xf32> -> tensor<4xf32>
  return
} }

// -----

gpu.module @m { func.func @f(%a: tensor<4x8xf32>, %t: tensor<4x4xf32>) {
  // expected-error@+1 {{cannot multiply 4x8 by 4x4 into 4x4}}
  %u = tile.mma %a, %t, %t : tensor<4x8xf32>, tensor<4x4xf32> -> tensor<4x4xf32>
  return
} }

// -----

gpu.module @m { func.func @f(%a: tensor<4x4xi8>, %t: tensor<4x4xf32>) {
  // expected-error@+1 {{either floats or integers}}
  %u = tile.mma %a, %t, %t : tensor<4x4xi8>, tensor<4x4xf32> -> tensor<4x4xf32>
  return
} }

// -----

gpu.module @m { func.func @f(%t: tensor<4x4xf32>) {
  // expected-error@+1 {{takes int4 operands as i8}}
  %u = tile.mma %t, %t, %t {int4} : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<4x4xf32>
  return
} }

// -----

gpu.module @m { func.func @f(%t: tensor<4x4xf32>) {
  // expected-error@+1 {{as rows and columns}}
  %u = tile.mma %t, %t, %t {warps = array<i64: 4>} : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<4x4xf32>
  return
} }

// -----

gpu.module @m { func.func @f(%t: tensor<4x4xf32>) {
  // expected-error@+1 {{4x4 without axis 0 is 4}}
  %u = tile.reduce add %t along 0 : tensor<4x4xf32> to f32
  return
} }

// -----

gpu.module @m { func.func @f(%t: tensor<4xui8>) {
  // expected-error@+1 {{cannot give 'ui8'}}
  %u = tile.reduce add %t along 0 : tensor<4xui8> to ui8
  return
} }

// -----

gpu.module @m { func.func @f(%t: tensor<4x4xui8>) {
  // expected-error@+1 {{joins floats or signless integers}}
  %u = tile.reduce add %t along 0 : tensor<4x4xui8> to tensor<4xui8>
  return
} }

// -----

gpu.module @m { func.func @f(%t: tensor<4xf32>) {
  // expected-error@+1 {{has no axis 2}}
  %u = tile.broadcast %t along 2 : tensor<4xf32> to tensor<4x4xf32>
  return
} }

// -----

gpu.module @m { func.func @f(%t: tensor<4x8xf32>) {
  // expected-error@+1 {{cannot turn 4x8 into 4x8}}
  %u = tile.transpose %t : tensor<4x8xf32> to tensor<4x8xf32>
  return
} }

// -----

gpu.module @m { func.func @f(%t: tensor<4x4xf32>) {
  // expected-error@+1 {{keeps the shape}}
  %u = tile.convert_layout %t : tensor<4x4xf32> to tensor<16xf32>
  return
} }

// -----

gpu.module @m { func.func @f(%t: tensor<4x4xf32>) {
  // expected-error@+1 {{cannot turn 4x4 into 15}}
  %u = tile.reshape %t : tensor<4x4xf32> to tensor<15xf32>
  return
} }

// -----

gpu.module @m { func.func @f(%t: tensor<4x4xf32>) {
  // expected-error@+1 {{needs an order of plain offsets}}
  %u = tile.reshape %t {order = #tile.layout<"16 lane[16:d0]">} : tensor<4x4xf32> to tensor<16xf32>
  return
} }

// -----

gpu.module @m { func.func @f(%t: tensor<4xi8>) {
  // expected-error@+1 {{needs an axis 1}}
  %u = tile.unpack %t along 1 : tensor<4xi8> to tensor<8xf16>
  return
} }

// -----

gpu.module @m { func.func @f(%t: tensor<4xi8>) {
  // expected-error@+1 {{2, 4 or 8 times as long}}
  %u = tile.unpack %t along 0 : tensor<4xi8> to tensor<12xf16>
  return
} }

// -----

gpu.module @m { func.func @f(%t: tensor<2xi8>) {
  // expected-error@+1 {{needs whole words}}
  %u = tile.unpack %t along 0 {interleaved} : tensor<2xi8> to tensor<4xf16>
  return
} }

// -----

gpu.module @m { func.func @f(%t: tensor<4xi8>) {
  // expected-error@+1 {{widens to f16}}
  %u = tile.unpack %t along 0 : tensor<4xi8> to tensor<8xf64>
  return
} }

// -----

gpu.module @m { func.func @f() {
  // expected-error@+1 {{is a number from 1 to 16, on an scf.for}}
  tile.barrier {tile.stages = 2}
  return
} }

// -----

gpu.module @m { func.func @f() {
  // expected-error@+1 {{is a variant's name}}
  tile.barrier {tile.variant = 2}
  return
} }

// -----

gpu.module @m { func.func @f() {
  // expected-error@+1 {{did you mean 'tile.stages'}}
  tile.barrier {tile.stage = 2}
  return
} }

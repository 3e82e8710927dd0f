// RUN: heddle opt %s --split-input-file --verify-diagnostics

// expected-error@+1 {{are floats or integers}}
#emitter = #tile.emitter<a_dtype = index>

// -----

// expected-error@+1 {{have the same width}}
#emitter = #tile.emitter<a_dtype = f32>

// -----

// expected-error@+1 {{declared i8}}
#emitter = #tile.emitter<int4 = true>

// -----

// expected-error@+1 {{from 1 to 32}}
#emitter = #tile.emitter<reduce_k = 0>

// -----

// expected-error@+1 {{warp_row_tiles counts elements, and must be a multiple of 16}}
#emitter = #tile.emitter<warp_row_tiles = 8>

// -----

// expected-error@+1 {{chunk counts elements}}
#emitter = #tile.emitter<chunk = 24>

// -----

// expected-error@+1 {{a transform kind is}}
#emitter = #tile.emitter<transform_kind_a = 4>

// -----

// expected-error@+1 {{or a transposed B}}
#emitter = #tile.emitter<transform_kind_b = 1>

// -----

// expected-error@+1 {{is 1, 2, 4 or 8}}
#emitter = #tile.emitter<num_elems_per_byte = 3>

// -----

// expected-error@+1 {{needs transform_kind_b = 3}}
#emitter = #tile.emitter<num_elems_per_byte = 2>

// -----

#emitter = #tile.emitter<>
gpu.module @m { func.func @f(%s: memref<32x16xf32>, %i: index) {
  // expected-error@+1 {{reads a strided matrix of 'f16'}}
  %a = tile.warp.load_a #emitter %s step %i : memref<32x16xf32> to tensor<16x16xf16>
  return
} }

// -----

#emitter = #tile.emitter<>
gpu.module @m { func.func @f(%s: memref<16x16xf16>, %i: index) {
  // expected-error@+1 {{to hold the block's tile of 32x16}}
  %a = tile.warp.load_a #emitter %s step %i : memref<16x16xf16> to tensor<16x16xf16>
  return
} }

// -----

#emitter = #tile.emitter<>
gpu.module @m { func.func @f(%s: memref<32x16xf16>, %i: index) {
  // expected-error@+1 {{has 1 indices}}
  %a = tile.warp.load_a #emitter %s[%i] step %i : memref<32x16xf16> to tensor<16x16xf16>
  return
} }

// -----

#emitter = #tile.emitter<>
gpu.module @m { func.func @f(%s: memref<32x16xf16>, %i: index) {
  // expected-error@+1 {{the result is a 'tensor<16x16xf16>'}}
  %a = tile.warp.load_a #emitter %s step %i : memref<32x16xf16> to tensor<32x16xf16>
  return
} }

// -----

#emitter = #tile.emitter<>
gpu.module @m { func.func @f(%s: memref<32x16xf16>, %i: index) {
  // expected-error@+1 {{only with num_elems_per_byte}}
  %b = tile.warp.load_b #emitter %s step %i {zero_extend} : memref<32x16xf16> to tensor<16x16xf16>
  return
} }

// -----

#emitter = #tile.emitter<b_transposed = true, transform_kind_b = 3, num_elems_per_byte = 4>
gpu.module @m { func.func @f(%s: memref<32x4xi8>, %i: index) {
  // expected-error@+1 {{whose shape is like 2x1x16x4}}
  %b = tile.warp.load_b #emitter %s step %i : memref<32x4xi8> to tensor<16x16xf16>
  return
} }

// -----

#emitter = #tile.emitter<b_transposed = true, transform_kind_b = 3, num_elems_per_byte = 4>
gpu.module @m { func.func @f(%s: memref<2x1x64xi8>, %i: index) {
  // expected-error@+1 {{has a whole 32-bit word}}
  %b = tile.warp.load_b #emitter %s step %i {interleaved} : memref<2x1x64xi8> to tensor<16x16xf16>
  return
} }

// -----

#emitter = #tile.emitter<>
gpu.module @m { func.func @f(%t: tensor<16x16xf16>, %c: tensor<16x16xf32>) {
  // expected-error@+1 {{the sum is a 'tensor<16x16xf16>'}}
  %u = tile.warp.mma #emitter %t, %t, %c : tensor<16x16xf16>, tensor<16x16xf16> -> tensor<16x16xf32>
  return
} }

// -----

#emitter = #tile.emitter<>
gpu.module @m { func.func @f(%t: tensor<16x16xf16>, %y: memref<?x?xf16>, %i: index) {
  // expected-error@+1 {{takes two block ids}}
  tile.warp.store #emitter %t to %y block [%i] : tensor<16x16xf16> to memref<?x?xf16>
  return
} }

// -----

#emitter = #tile.emitter<>
gpu.module @m { func.func @f(%t: tensor<16x16xf16>, %y: memref<2x2x2xf16>) {
  // expected-error@+1 {{to hold the block's tile of 32x32}}
  tile.warp.store #emitter %t to %y : tensor<16x16xf16> to memref<2x2x2xf16>
  return
} }

// -----

#emitter = #tile.emitter<>
gpu.module @m { func.func @f(%t: tensor<16x16xf16>) {
  // expected-error@+1 {{takes the matrix "A", "B" or "C"}}
  %u = tile.warp.split #emitter "D" %t : tensor<16x16xf16> to tensor<16x16xf16>
  return
} }

// -----

#emitter = #tile.emitter<>
gpu.module @m { func.func @f(%t: tensor<16x16xf16>) {
  // expected-error@+1 {{the block's tile is a 'tensor<32x32xf16>'}}
  %u = tile.warp.join #emitter %t : tensor<16x16xf16> to tensor<16x16xf16>
  return
} }

// C = A * B in MXFP4, summed in f32. A is M x K, and B is stored N x K. A byte holds two e2m1 values,
// the first in its low bits, and each 32 values along K share a power of two.
// sm_100a, sm_103a, sm_120a and gfx950 have instructions for that. Others multiply in bf16.
!pairs = memref<?x?xi8>
!scales = memref<?x?xf8E8M0FNU>
!result = memref<?x?xbf16>
!stage = memref<128x64xi8, #gpu.address_space<workgroup>>
!some_scales = tensor<128x4xf8E8M0FNU>
!sum = tensor<128x128xf32>

func.func @matmul_mxfp4(%a: !pairs, %a_scales: !scales, %b: !pairs, %b_scales: !scales,
                        %c: !result) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %side = arith.constant 128 : index
  %tile_bytes = arith.constant 64 : index
  %block_bytes = arith.constant 16 : index
  %threads = arith.constant 256 : index
  %m = memref.dim %c, %c0 : !result
  %n = memref.dim %c, %c1 : !result
  %bytes = memref.dim %a, %c1 : !pairs
  %rows = arith.ceildivui %m, %side : index
  %columns = arith.ceildivui %n, %side : index

  gpu.launch blocks(%bx, %by, %bz) in (%gx = %rows, %gy = %columns, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %row = arith.muli %bx, %side : index
    %column = arith.muli %by, %side : index
    %sa = tile.alloc : !stage
    %sb = tile.alloc : !stage
    %zero = arith.constant dense<0.0> : !sum
    %acc = scf.for %k = %c0 to %bytes step %tile_bytes iter_args(%sum = %zero) -> !sum {
      tile.copy %a[%row, %k] to %sa : !pairs to !stage
      tile.copy %b[%column, %k] to %sb : !pairs to !stage
      %block = arith.divui %k, %block_bytes : index
      %of_a = tile.load %a_scales[%row, %block] : !scales to !some_scales
      %of_b = tile.load %b_scales[%column, %block] : !scales to !some_scales
      %next = tile.mma %sa, transposed %sb, %sum scaled by %of_a, %of_b
          : !stage, !stage, !some_scales, !some_scales -> !sum
      scf.yield %next : !sum
    } {tile.stages = 4}
    %half = arith.truncf %acc : !sum to tensor<128x128xbf16>
    tile.store %half to %c[%row, %column] : tensor<128x128xbf16> to !result
    gpu.terminator
  }
  return
}

func.func private @element(%pairs: !pairs, %scales: !scales, %i: index, %k: index) -> f32 {
  %byte = affine.load %pairs[%i, %k floordiv 2] : !pairs
  %scale = affine.load %scales[%i, %k floordiv 32] : !scales
  %place = affine.apply affine_map<(k) -> (k mod 2 * 4)>(%k)
  %shift = arith.index_cast %place : index to i8
  %shifted = arith.shrui %byte, %shift : i8
  %bits = arith.trunci %shifted : i8 to i4
  %value = arith.bitcast %bits : i4 to f4E2M1FN
  %wide = arith.extf %value : f4E2M1FN to f32
  %factor = arith.extf %scale : f8E8M0FNU to f32
  %scaled = arith.mulf %wide, %factor : f32
  return %scaled : f32
}

func.func @matmul_mxfp4_reference(%a: !pairs, %a_scales: !scales, %b: !pairs,
                                  %b_scales: !scales) -> !result {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %m = memref.dim %a, %c0 : !pairs
  %n = memref.dim %b, %c0 : !pairs
  %bytes = memref.dim %a, %c1 : !pairs
  %c = memref.alloc(%m, %n) : !result
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %total = affine.for %k = 0 to affine_map<()[s] -> (2 * s)>()[%bytes]
          iter_args(%sum = %zero) -> f32 {
        %x = func.call @element(%a, %a_scales, %i, %k) : (!pairs, !scales, index, index) -> f32
        %y = func.call @element(%b, %b_scales, %j, %k) : (!pairs, !scales, index, index) -> f32
        %next = math.fma %x, %y, %sum : f32
        affine.yield %next : f32
      }
      %half = arith.truncf %total : f32 to bf16
      memref.store %half, %c[%i, %j] : !result
    }
  }
  return %c : !result
}

// Any bytes, and scales from 1/2 to 4, so that the sums are exact in any order.
func.func private @scattered(%rows: index, %blocks: index) -> (!pairs, !scales) {
  %bytes = affine.apply affine_map<()[s] -> (16 * s)>()[%blocks]
  %pairs = memref.alloc(%rows, %bytes) : !pairs
  %scales = memref.alloc(%rows, %blocks) : !scales
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to %bytes {
      %n = affine.apply affine_map<(i, j)[s] -> ((i * 7919 + j * 104729 + s) mod 1009)>(%i, %j)[%rows]
      %byte = arith.index_cast %n : index to i8
      memref.store %byte, %pairs[%i, %j] : !pairs
      %e = affine.apply affine_map<(n) -> (126 + n mod 7 mod 4)>(%n)
      %exponent = arith.index_cast %e : index to i8
      %scale = arith.bitcast %exponent : i8 to f8E8M0FNU
      affine.store %scale, %scales[%i, %j floordiv 16] : !scales
    }
  }
  return %pairs, %scales : !pairs, !scales
}

func.func @main() {
  %m = arith.constant 131 : index
  %n = arith.constant 72 : index
  %blocks = arith.constant 21 : index
  %a, %a_scales = func.call @scattered(%m, %blocks) : (index, index) -> (!pairs, !scales)
  %b, %b_scales = func.call @scattered(%n, %blocks) : (index, index) -> (!pairs, !scales)
  %c = memref.alloc(%m, %n) : !result
  func.call @matmul_mxfp4(%a, %a_scales, %b, %b_scales, %c)
      : (!pairs, !scales, !pairs, !scales, !result) -> ()
  %expected = func.call @matmul_mxfp4_reference(%a, %a_scales, %b, %b_scales)
      : (!pairs, !scales, !pairs, !scales) -> !result
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %got = memref.load %c[%i, %j] : !result
      %want = memref.load %expected[%i, %j] : !result
      %same = arith.cmpf oeq, %got, %want : bf16
      cf.assert %same, "matmul_mxfp4 differs from matmul_mxfp4_reference"
    }
  }
  vector.print str "matmul_mxfp4 matches its reference\n"
  return
}

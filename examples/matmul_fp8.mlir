// C = A * B with fp8 operands, summed in f32. A is M x K, and B is stored N x K: tensor cores take
// 8-bit operands only along K. `{fast_accum}` on the tile.mma would trade accuracy for speed.
!operand = memref<?x?xf8E4M3FN>
!result = memref<?x?xbf16>
!stage_a = memref<128x128xf8E4M3FN, #gpu.address_space<workgroup>>
!stage_b = memref<256x128xf8E4M3FN, #gpu.address_space<workgroup>>

func.func @matmul_fp8(%a: !operand, %b: !operand, %c: !result) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %tile_m = arith.constant 128 : index
  %tile_n = arith.constant 256 : index
  %tile_k = arith.constant 128 : index
  %threads = arith.constant 256 : index
  %m = memref.dim %c, %c0 : !result
  %n = memref.dim %c, %c1 : !result
  %depth = memref.dim %a, %c1 : !operand
  %rows = arith.ceildivui %m, %tile_m : index
  %columns = arith.ceildivui %n, %tile_n : index

  gpu.launch blocks(%bx, %by, %bz) in (%gx = %rows, %gy = %columns, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %row = arith.muli %bx, %tile_m : index
    %column = arith.muli %by, %tile_n : index
    %sa = tile.alloc : !stage_a
    %sb = tile.alloc : !stage_b
    %zero = arith.constant dense<0.0> : tensor<128x256xf32>
    %acc = scf.for %k = %c0 to %depth step %tile_k iter_args(%sum = %zero) -> tensor<128x256xf32> {
      tile.copy %a[%row, %k] to %sa : !operand to !stage_a
      tile.copy %b[%column, %k] to %sb : !operand to !stage_b
      %next = tile.mma %sa, transposed %sb, %sum : !stage_a, !stage_b -> tensor<128x256xf32>
      scf.yield %next : tensor<128x256xf32>
    } {tile.stages = 4}
    %half = arith.truncf %acc : tensor<128x256xf32> to tensor<128x256xbf16>
    tile.store %half to %c[%row, %column] : tensor<128x256xbf16> to !result
    gpu.terminator
  }
  return
}

func.func @matmul_fp8_reference(%a: !operand, %b: !operand) -> !result {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %m = memref.dim %a, %c0 : !operand
  %n = memref.dim %b, %c0 : !operand
  %depth = memref.dim %a, %c1 : !operand
  %c = memref.alloc(%m, %n) : !result
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %total = affine.for %k = 0 to %depth iter_args(%sum = %zero) -> f32 {
        %x = memref.load %a[%i, %k] : !operand
        %y = memref.load %b[%j, %k] : !operand
        %wide_x = arith.extf %x : f8E4M3FN to f32
        %wide_y = arith.extf %y : f8E4M3FN to f32
        %product = arith.mulf %wide_x, %wide_y : f32
        %next = arith.addf %sum, %product : f32
        affine.yield %next : f32
      }
      %half = arith.truncf %total : f32 to bf16
      memref.store %half, %c[%i, %j] : !result
    }
  }
  return %c : !result
}

// Scattered whole numbers, whose sums are exact in any order.
func.func private @scattered(%rows: index, %columns: index) -> !operand {
  %x = memref.alloc(%rows, %columns) : !operand
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to %columns {
      %n = affine.apply affine_map<(i, j) -> ((i * 7919 + j * 104729) mod 1009 mod 9 - 4)>(%i, %j)
      %integer = arith.index_cast %n : index to i32
      %wide = arith.sitofp %integer : i32 to f32
      %value = arith.truncf %wide : f32 to f8E4M3FN
      memref.store %value, %x[%i, %j] : !operand
    }
  }
  return %x : !operand
}

func.func @main() {
  %m = arith.constant 131 : index
  %n = arith.constant 72 : index
  %depth = arith.constant 272 : index
  %a = func.call @scattered(%m, %depth) : (index, index) -> !operand
  %b = func.call @scattered(%n, %depth) : (index, index) -> !operand
  %c = memref.alloc(%m, %n) : !result
  func.call @matmul_fp8(%a, %b, %c) : (!operand, !operand, !result) -> ()
  %expected = func.call @matmul_fp8_reference(%a, %b) : (!operand, !operand) -> !result
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %got = memref.load %c[%i, %j] : !result
      %want = memref.load %expected[%i, %j] : !result
      %same = arith.cmpf oeq, %got, %want : bf16
      cf.assert %same, "matmul_fp8 differs from matmul_fp8_reference"
    }
  }
  vector.print str "matmul_fp8 matches its reference\n"
  return
}

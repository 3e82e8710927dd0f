// C = A * B, with the steps of tile.mma written out. B is stored N x K.
//
// Two groups of 2 x 2 warps each take half of a stage along K, and are added up at the end. That is
// 256 threads, on a target whose warps have 32 lanes.
#emitter = #tile.emitter<accum_dtype = f32, b_transposed = true,
                         block_row_warps = 2, block_col_warps = 2,
                         warp_row_tiles = 32, warp_col_tiles = 32, chunk = 32, reduce_k = 2>
!operand = memref<?x?xf16>
!result = memref<?x?xf32>
!stage = memref<64x64xf16, #gpu.address_space<workgroup>>
// What one warp holds.
!rows = tensor<32x16xf16>
!columns = tensor<16x32xf16>
!sum = tensor<32x32xf32>

func.func @emitter_by_hand(%a: !operand, %b: !operand, %c: !result) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %c256 = arith.constant 256 : index
  %m = memref.dim %c, %c0 : !result
  %n = memref.dim %c, %c1 : !result
  %depth = memref.dim %a, %c1 : !operand
  %rows = arith.ceildivui %m, %c64 : index
  %columns = arith.ceildivui %n, %c64 : index

  gpu.launch blocks(%bx, %by, %bz) in (%gx = %rows, %gy = %columns, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c256, %sy = %c1, %sz = %c1) {
    %row = arith.muli %bx, %c64 : index
    %column = arith.muli %by, %c64 : index
    %lane, %warp_n, %warp_m, %group = tile.warp.binding #emitter
    %sa = tile.alloc : !stage
    %sb = tile.alloc : !stage
    %zero = arith.constant dense<0.0> : !sum
    %mine = scf.for %k = %c0 to %depth step %c64 iter_args(%before = %zero) -> !sum {
      tile.copy %a[%row, %k] to %sa : !operand to !stage
      tile.copy %b[%column, %k] to %sb : !operand to !stage
      %after = scf.for %ki = %c0 to %c2 step %c1 iter_args(%sum = %before) -> !sum {
        %x = tile.warp.load_a #emitter %sa step %ki group %group : !stage to !rows
        %y = tile.warp.load_b #emitter %sb step %ki group %group : !stage to !columns
        %next = tile.warp.mma #emitter %x, %y, %sum : !rows, !columns -> !sum
        scf.yield %next : !sum
      }
      scf.yield %after : !sum
    } {tile.stages = 3}
    %groups = tile.warp.join #emitter %mine : !sum to tensor<2x64x64xf32>
    %total = tile.reduce add %groups along 0 : tensor<2x64x64xf32> to tensor<64x64xf32>
    tile.store %total to %c[%row, %column] : tensor<64x64xf32> to !result
    gpu.terminator
  }
  return
}

func.func @emitter_by_hand_reference(%a: !operand, %b: !operand) -> !result {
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
        %wide_x = arith.extf %x : f16 to f32
        %wide_y = arith.extf %y : f16 to f32
        %product = arith.mulf %wide_x, %wide_y : f32
        %next = arith.addf %sum, %product : f32
        affine.yield %next : f32
      }
      memref.store %total, %c[%i, %j] : !result
    }
  }
  return %c : !result
}

// Scattered whole numbers, whose sums are exact in any order.
func.func private @scattered(%rows: index, %columns: index) -> !operand {
  %x = memref.alloc(%rows, %columns) : !operand
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to %columns {
      %n = affine.apply affine_map<(i, j) -> ((i * 7919 + j * 104729) mod 1009 mod 17 - 8)>(%i, %j)
      %integer = arith.index_cast %n : index to i32
      %value = arith.sitofp %integer : i32 to f16
      memref.store %value, %x[%i, %j] : !operand
    }
  }
  return %x : !operand
}

func.func @main() {
  %m = arith.constant 70 : index
  %n = arith.constant 90 : index
  %depth = arith.constant 264 : index
  %a = func.call @scattered(%m, %depth) : (index, index) -> !operand
  %b = func.call @scattered(%n, %depth) : (index, index) -> !operand
  %c = memref.alloc(%m, %n) : !result
  func.call @emitter_by_hand(%a, %b, %c) : (!operand, !operand, !result) -> ()
  %expected = func.call @emitter_by_hand_reference(%a, %b) : (!operand, !operand) -> !result
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %got = memref.load %c[%i, %j] : !result
      %want = memref.load %expected[%i, %j] : !result
      %same = arith.cmpf oeq, %got, %want : f32
      cf.assert %same, "emitter_by_hand differs from emitter_by_hand_reference"
    }
  }
  vector.print str "emitter_by_hand matches its reference\n"
  return
}

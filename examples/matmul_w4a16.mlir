// C = A * W with f16 activations and signed 4-bit weights, which have one scale for each column and
// 64 steps along K. W is N x K, permuted ahead of time into Ladder order 3, packed and interleaved:
//
//     heddle> packed = ladder(w, 3, operand_bits=16, packed_bits=4, interleave=1)
//
// A lane then gets its eight weights of a micro tile with one 4-byte load, and widens them two at a
// time. The grid is 2 x 4 warps, or 256 threads on a target whose warps have 32 lanes.
#emitter = #tile.emitter<accum_dtype = f32, b_transposed = true,
                         block_row_warps = 2, block_col_warps = 4,
                         warp_row_tiles = 64, warp_col_tiles = 32, chunk = 64,
                         transform_kind_b = 3, num_elems_per_byte = 2>
!matrix = memref<?x?xf16>
!weights = memref<?x?xi8>
!packed = memref<?x?x128xi8>
!stage_a = memref<128x64xf16, #gpu.address_space<workgroup>>
!stage_w = memref<8x4x128xi8, #gpu.address_space<workgroup>>
!stage_scales = memref<128xf16, #gpu.address_space<workgroup>>
// What one warp holds.
!rows = tensor<64x16xf16>
!columns = tensor<16x32xf16>
!sum = tensor<64x32xf32>

func.func @matmul_w4a16(%a: !matrix, %w: !packed, %scales: !matrix, %c: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  %m = memref.dim %c, %c0 : !matrix
  %n = memref.dim %c, %c1 : !matrix
  %chunks = memref.dim %scales, %c0 : !matrix
  %rows = arith.ceildivui %m, %c128 : index
  %columns = arith.ceildivui %n, %c128 : index

  gpu.launch blocks(%bx, %by, %bz) in (%gx = %rows, %gy = %columns, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c256, %sy = %c1, %sz = %c1) {
    %row = arith.muli %bx, %c128 : index
    %column = arith.muli %by, %c128 : index
    %micro_column = arith.muli %by, %c8 : index
    %lane, %warp_n, %warp_m, %group = tile.warp.binding #emitter
    %warp_column = arith.muli %warp_n, %c32 : index
    %sa = tile.alloc : !stage_a
    %sw = tile.alloc : !stage_w
    %ss = tile.alloc : !stage_scales
    %zero = arith.constant dense<0.0> : !sum
    %acc = scf.for %chunk = %c0 to %chunks step %c1 iter_args(%before = %zero) -> !sum {
      %k = arith.muli %chunk, %c64 : index
      %micro_k = arith.muli %chunk, %c4 : index
      tile.copy %a[%row, %k] to %sa : !matrix to !stage_a
      tile.copy %w[%micro_column, %micro_k, %c0] to %sw : !packed to !stage_w
      tile.copy %scales[%chunk, %column] to %ss : !matrix to !stage_scales
      %mine = tile.load by warp %ss[%warp_column] : !stage_scales to tensor<32xf16>
      %scale = tile.broadcast by warp %mine along 0 : tensor<32xf16> to !columns
      %after = scf.for %ki = %c0 to %c4 step %c1 iter_args(%sum = %before) -> !sum {
        %x = tile.warp.load_a #emitter %sa step %ki : !stage_a to !rows
        %whole = tile.warp.load_b #emitter %sw step %ki {interleaved} : !stage_w to !columns
        %y = arith.mulf %whole, %scale : !columns
        %next = tile.warp.mma #emitter %x, %y, %sum : !rows, !columns -> !sum
        scf.yield %next : !sum
      }
      scf.yield %after : !sum
    } {tile.stages = 4}
    %half = arith.truncf %acc : !sum to tensor<64x32xf16>
    tile.warp.store #emitter %half to %c block [%bx, %by] : tensor<64x32xf16> to !matrix
    gpu.terminator
  }
  return
}

// It takes the weights as they were: N x K, one in each byte.
func.func @matmul_w4a16_reference(%a: !matrix, %w: !weights, %scales: !matrix) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %m = memref.dim %a, %c0 : !matrix
  %n = memref.dim %w, %c0 : !weights
  %depth = memref.dim %a, %c1 : !matrix
  %c = memref.alloc(%m, %n) : !matrix
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %total = affine.for %k = 0 to %depth iter_args(%sum = %zero) -> f32 {
        %x = memref.load %a[%i, %k] : !matrix
        %weight = memref.load %w[%j, %k] : !weights
        %scale = affine.load %scales[%k floordiv 64, %j] : !matrix
        %whole = arith.sitofp %weight : i8 to f16
        %y = arith.mulf %whole, %scale : f16
        %wide_x = arith.extf %x : f16 to f32
        %wide_y = arith.extf %y : f16 to f32
        %product = arith.mulf %wide_x, %wide_y : f32
        %next = arith.addf %sum, %product : f32
        affine.yield %next : f32
      }
      %half = arith.truncf %total : f32 to f16
      memref.store %half, %c[%i, %j] : !matrix
    }
  }
  return %c : !matrix
}

// What `ladder` does. Byte 4t + 2h + r of a micro tile belongs to lane t, and holds two of its
// weights that are 8 apart along K: from row t / 4 + 8r, and column 2 (t mod 4) + h.
func.func private @pack(%w: !weights) -> !packed {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %four = arith.constant 4 : i8
  %mask = arith.constant 15 : i8
  %n = memref.dim %w, %c0 : !weights
  %depth = memref.dim %w, %c1 : !weights
  %down = arith.divui %n, %c16 : index
  %across = arith.divui %depth, %c16 : index
  %packed = memref.alloc(%down, %across) : !packed
  affine.for %i = 0 to %down {
    affine.for %j = 0 to %across {
      affine.for %b = 0 to 128 {
        %row = affine.apply affine_map<(i, b) -> (16 * i + b floordiv 16 + 8 * (b mod 2))>(%i, %b)
        %k = affine.apply affine_map<(j, b) -> (16 * j + (b floordiv 2) mod 8)>(%j, %b)
        %first = affine.load %w[%row, %k] : !weights
        %second = affine.load %w[%row, %k + 8] : !weights
        %low = arith.andi %first, %mask : i8
        %high = arith.shli %second, %four : i8
        %byte = arith.ori %low, %high : i8
        memref.store %byte, %packed[%i, %j, %b] : !packed
      }
    }
  }
  return %packed : !packed
}

// Scattered whole numbers, whose sums are exact in any order.
func.func private @scattered(%rows: index, %columns: index) -> !matrix {
  %x = memref.alloc(%rows, %columns) : !matrix
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to %columns {
      %n = affine.apply affine_map<(i, j) -> ((i * 7919 + j * 104729) mod 1009 mod 7 - 3)>(%i, %j)
      %integer = arith.index_cast %n : index to i32
      %value = arith.sitofp %integer : i32 to f16
      memref.store %value, %x[%i, %j] : !matrix
    }
  }
  return %x : !matrix
}

func.func private @scattered_weights(%rows: index, %columns: index) -> !weights {
  %x = memref.alloc(%rows, %columns) : !weights
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to %columns {
      %n = affine.apply affine_map<(i, j) -> ((i * 7919 + j * 104729) mod 1009 mod 16 - 8)>(%i, %j)
      %value = arith.index_cast %n : index to i8
      memref.store %value, %x[%i, %j] : !weights
    }
  }
  return %x : !weights
}

func.func @main() {
  %m = arith.constant 70 : index
  %n = arith.constant 144 : index
  %depth = arith.constant 304 : index
  %chunks = arith.constant 5 : index
  %a = func.call @scattered(%m, %depth) : (index, index) -> !matrix
  %w = func.call @scattered_weights(%n, %depth) : (index, index) -> !weights
  %scales = func.call @scattered(%chunks, %n) : (index, index) -> !matrix
  %packed = func.call @pack(%w) : (!weights) -> !packed
  %c = memref.alloc(%m, %n) : !matrix
  func.call @matmul_w4a16(%a, %packed, %scales, %c) : (!matrix, !packed, !matrix, !matrix) -> ()
  %expected = func.call @matmul_w4a16_reference(%a, %w, %scales)
      : (!matrix, !weights, !matrix) -> !matrix
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %got = memref.load %c[%i, %j] : !matrix
      %want = memref.load %expected[%i, %j] : !matrix
      %same = arith.cmpf oeq, %got, %want : f16
      cf.assert %same, "matmul_w4a16 differs from matmul_w4a16_reference"
    }
  }
  vector.print str "matmul_w4a16 matches its reference\n"
  return
}

// Y = X / sqrt(mean(X * X) + 1e-6) * gain, for each row of X, in bf16. A block keeps the first 4096
// elements of its row in registers, so a row of up to that width is read only once.
!matrix = memref<?x?xbf16>
!row = memref<?xbf16>
!piece = tensor<4096xf32>

module attributes {gpu.container_module} {

gpu.module @kernels {
  func.func @read(%x: !matrix, %row: index, %column: index) -> !piece {
    %narrow = tile.load %x[%row, %column] : !matrix to tensor<4096xbf16>
    %wide = arith.extf %narrow : tensor<4096xbf16> to !piece
    return %wide : !piece
  }

  func.func @write(%piece: !piece, %scale: f32, %gain: !row, %y: !matrix, %row: index, %j: index) {
    %narrow_gains = tile.load %gain[%j] : !row to tensor<4096xbf16>
    %gains = arith.extf %narrow_gains : tensor<4096xbf16> to !piece
    %scales = tensor.splat %scale : !piece
    %normal = arith.mulf %piece, %scales : !piece
    %wide = arith.mulf %normal, %gains : !piece
    %narrow = arith.truncf %wide : !piece to tensor<4096xbf16>
    tile.store %narrow to %y[%row, %j] : tensor<4096xbf16> to !matrix
    return
  }

  gpu.func @rmsnorm_row(%x: !matrix, %gain: !row, %y: !matrix) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4096 = arith.constant 4096 : index
    %epsilon = arith.constant 1.0e-6 : f32
    %row = gpu.block_id x
    %width = memref.dim %x, %c1 : !matrix

    %head = func.call @read(%x, %row, %c0) : (!matrix, index, index) -> !piece
    %first = arith.mulf %head, %head : !piece
    %squares = scf.for %j = %c4096 to %width step %c4096 iter_args(%so_far = %first) -> !piece {
      %piece = func.call @read(%x, %row, %j) : (!matrix, index, index) -> !piece
      %next = math.fma %piece, %piece, %so_far : !piece
      scf.yield %next : !piece
    }
    %sum = tile.reduce add %squares along 0 : !piece to f32
    %integer = arith.index_cast %width : index to i32
    %count = arith.sitofp %integer : i32 to f32
    %mean = arith.divf %sum, %count : f32
    %safe = arith.addf %mean, %epsilon : f32
    %scale = math.rsqrt %safe fastmath<afn> : f32

    func.call @write(%head, %scale, %gain, %y, %row, %c0)
        : (!piece, f32, !row, !matrix, index, index) -> ()
    scf.for %j = %c4096 to %width step %c4096 {
      %piece = func.call @read(%x, %row, %j) : (!matrix, index, index) -> !piece
      func.call @write(%piece, %scale, %gain, %y, %row, %j)
          : (!piece, f32, !row, !matrix, index, index) -> ()
    }
    gpu.return
  }
}

func.func @rmsnorm(%x: !matrix, %gain: !row, %y: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %rows = memref.dim %x, %c0 : !matrix
  gpu.launch_func @kernels::@rmsnorm_row blocks in (%rows, %c1, %c1) threads in (%c128, %c1, %c1)
      args(%x : !matrix, %gain : !row, %y : !matrix)
  return
}

func.func @rmsnorm_reference(%x: !matrix, %gain: !row) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %epsilon = arith.constant 1.0e-6 : f64
  %rows = memref.dim %x, %c0 : !matrix
  %width = memref.dim %x, %c1 : !matrix
  %integer = arith.index_cast %width : index to i64
  %count = arith.sitofp %integer : i64 to f64
  %y = memref.alloc(%rows, %width) : !matrix
  affine.for %i = 0 to %rows {
    %total = affine.for %j = 0 to %width iter_args(%sum = %zero) -> f64 {
      %narrow = memref.load %x[%i, %j] : !matrix
      %wide = arith.extf %narrow : bf16 to f64
      %next = math.fma %wide, %wide, %sum : f64
      affine.yield %next : f64
    }
    %mean = arith.divf %total, %count : f64
    %safe = arith.addf %mean, %epsilon : f64
    %root = math.sqrt %safe : f64
    affine.for %j = 0 to %width {
      %narrow = memref.load %x[%i, %j] : !matrix
      %narrow_gain = memref.load %gain[%j] : !row
      %wide = arith.extf %narrow : bf16 to f64
      %wide_gain = arith.extf %narrow_gain : bf16 to f64
      %normal = arith.divf %wide, %root : f64
      %scaled = arith.mulf %normal, %wide_gain : f64
      %rounded = arith.truncf %scaled : f64 to bf16
      memref.store %rounded, %y[%i, %j] : !matrix
    }
  }
  return %y : !matrix
}

// Scattered whole numbers from -8 to 8.
func.func private @scattered(%rows: index, %columns: index) -> !matrix {
  %x = memref.alloc(%rows, %columns) : !matrix
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to %columns {
      %n = affine.apply affine_map<(i, j) -> ((i * 7919 + j * 104729) mod 1009 mod 17 - 8)>(%i, %j)
      %integer = arith.index_cast %n : index to i32
      %value = arith.sitofp %integer : i32 to bf16
      memref.store %value, %x[%i, %j] : !matrix
    }
  }
  return %x : !matrix
}

func.func private @check(%rows: index, %width: index) {
  %c1 = arith.constant 1 : index
  %x = func.call @scattered(%rows, %width) : (index, index) -> !matrix
  %column = func.call @scattered(%width, %c1) : (index, index) -> !matrix
  %gain = memref.collapse_shape %column [[0, 1]] : !matrix into !row
  %y = memref.alloc(%rows, %width) : !matrix
  func.call @rmsnorm(%x, %gain, %y) : (!matrix, !row, !matrix) -> ()
  %expected = func.call @rmsnorm_reference(%x, %gain) : (!matrix, !row) -> !matrix
  %tolerance = arith.constant 0.0079 : f32 // One step of bf16.
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to %width {
      %narrow_got = memref.load %y[%i, %j] : !matrix
      %narrow_want = memref.load %expected[%i, %j] : !matrix
      %got = arith.extf %narrow_got : bf16 to f32
      %want = arith.extf %narrow_want : bf16 to f32
      %difference = arith.subf %got, %want : f32
      %error = math.absf %difference : f32
      %size = math.absf %want : f32
      %allowed = arith.mulf %size, %tolerance : f32
      %close = arith.cmpf ole, %error, %allowed : f32
      cf.assert %close, "rmsnorm differs from rmsnorm_reference"
    }
  }
  return
}

func.func @main() {
  // A row that fills the registers, a ragged one, and one that takes three pieces.
  %c3 = arith.constant 3 : index
  %c77 = arith.constant 77 : index
  %c4096 = arith.constant 4096 : index
  %c9000 = arith.constant 9000 : index
  func.call @check(%c3, %c4096) : (index, index) -> ()
  func.call @check(%c3, %c77) : (index, index) -> ()
  func.call @check(%c3, %c9000) : (index, index) -> ()
  vector.print str "rmsnorm matches its reference\n"
  return
}

}

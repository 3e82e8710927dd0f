// The softmax of each row of X, in bf16. A block keeps the first 4096 elements of its row in
// registers, so a row of up to that width is read only once. The rest of a wider one is read again.
!matrix = memref<?x?xbf16>
!piece = tensor<4096xf32>

module attributes {gpu.container_module} {

gpu.module @kernels {
  // Scaled by log2(e), so that exp2 can do the work of exp.
  func.func @read(%x: !matrix, %row: index, %column: index) -> !piece {
    %minus_infinity = arith.constant 0xFF80 : bf16
    %log2_e = arith.constant dense<1.44269504> : !piece
    %narrow = tile.load %x[%row, %column] else %minus_infinity : !matrix to tensor<4096xbf16>
    %wide = arith.extf %narrow : tensor<4096xbf16> to !piece
    %scaled = arith.mulf %wide, %log2_e : !piece
    return %scaled : !piece
  }

  func.func @weigh(%piece: !piece, %most: f32) -> !piece {
    %shift = tensor.splat %most : !piece
    %below = arith.subf %piece, %shift : !piece
    %weights = math.exp2 %below fastmath<afn> : !piece
    return %weights : !piece
  }

  func.func @write(%weights: !piece, %scale: f32, %y: !matrix, %row: index, %column: index) {
    %scales = tensor.splat %scale : !piece
    %shares = arith.mulf %weights, %scales : !piece
    %narrow = arith.truncf %shares : !piece to tensor<4096xbf16>
    tile.store %narrow to %y[%row, %column] : tensor<4096xbf16> to !matrix
    return
  }

  gpu.func @softmax_row(%x: !matrix, %y: !matrix) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4096 = arith.constant 4096 : index
    %one = arith.constant 1.0 : f32
    %row = gpu.block_id x
    %width = memref.dim %x, %c1 : !matrix

    %head = func.call @read(%x, %row, %c0) : (!matrix, index, index) -> !piece
    %peaks = scf.for %j = %c4096 to %width step %c4096 iter_args(%so_far = %head) -> !piece {
      %piece = func.call @read(%x, %row, %j) : (!matrix, index, index) -> !piece
      %next = arith.maxnumf %so_far, %piece : !piece
      scf.yield %next : !piece
    }
    %most = tile.reduce max %peaks along 0 : !piece to f32

    %first = func.call @weigh(%head, %most) : (!piece, f32) -> !piece
    %sums = scf.for %j = %c4096 to %width step %c4096 iter_args(%so_far = %first) -> !piece {
      %piece = func.call @read(%x, %row, %j) : (!matrix, index, index) -> !piece
      %weights = func.call @weigh(%piece, %most) : (!piece, f32) -> !piece
      %next = arith.addf %so_far, %weights : !piece
      scf.yield %next : !piece
    }
    %sum = tile.reduce add %sums along 0 : !piece to f32
    %scale = arith.divf %one, %sum : f32

    func.call @write(%first, %scale, %y, %row, %c0) : (!piece, f32, !matrix, index, index) -> ()
    scf.for %j = %c4096 to %width step %c4096 {
      %piece = func.call @read(%x, %row, %j) : (!matrix, index, index) -> !piece
      %weights = func.call @weigh(%piece, %most) : (!piece, f32) -> !piece
      func.call @write(%weights, %scale, %y, %row, %j) : (!piece, f32, !matrix, index, index) -> ()
    }
    gpu.return
  }
}

func.func @softmax(%x: !matrix, %y: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %rows = memref.dim %x, %c0 : !matrix
  gpu.launch_func @kernels::@softmax_row blocks in (%rows, %c1, %c1) threads in (%c256, %c1, %c1)
      args(%x : !matrix, %y : !matrix)
  return
}

// In f64, where exp has the range to do without the maximum.
func.func @softmax_reference(%x: !matrix) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %rows = memref.dim %x, %c0 : !matrix
  %width = memref.dim %x, %c1 : !matrix
  %y = memref.alloc(%rows, %width) : !matrix
  affine.for %i = 0 to %rows {
    %total = affine.for %j = 0 to %width iter_args(%sum = %zero) -> f64 {
      %narrow = memref.load %x[%i, %j] : !matrix
      %wide = arith.extf %narrow : bf16 to f64
      %weight = math.exp %wide : f64
      %next = arith.addf %sum, %weight : f64
      affine.yield %next : f64
    }
    affine.for %j = 0 to %width {
      %narrow = memref.load %x[%i, %j] : !matrix
      %wide = arith.extf %narrow : bf16 to f64
      %weight = math.exp %wide : f64
      %share = arith.divf %weight, %total : f64
      %rounded = arith.truncf %share : f64 to bf16
      memref.store %rounded, %y[%i, %j] : !matrix
    }
  }
  return %y : !matrix
}

// Scattered whole numbers from 90 to 106, whose exponentials overflow f32.
func.func private @scattered(%rows: index, %columns: index) -> !matrix {
  %x = memref.alloc(%rows, %columns) : !matrix
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to %columns {
      %n = affine.apply affine_map<(i, j) -> ((i * 7919 + j * 104729) mod 1009 mod 17 + 90)>(%i, %j)
      %integer = arith.index_cast %n : index to i32
      %value = arith.sitofp %integer : i32 to bf16
      memref.store %value, %x[%i, %j] : !matrix
    }
  }
  return %x : !matrix
}

func.func private @check(%rows: index, %width: index) {
  %x = func.call @scattered(%rows, %width) : (index, index) -> !matrix
  %y = memref.alloc(%rows, %width) : !matrix
  func.call @softmax(%x, %y) : (!matrix, !matrix) -> ()
  %expected = func.call @softmax_reference(%x) : (!matrix) -> !matrix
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
      cf.assert %close, "softmax differs from softmax_reference"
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
  vector.print str "softmax matches its reference\n"
  return
}

}

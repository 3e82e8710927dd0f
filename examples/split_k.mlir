// C = A * B for a small C and a long K. One block for each tile of C would leave most of the GPU
// idle, so each takes only a slice of K, and adds its part to C.
!operand = memref<?x?xbf16>
!result = memref<?x?xf32>
!stage = memref<64x64xbf16, #gpu.address_space<workgroup>>
!sum = tensor<64x64xf32>

func.func @split_k(%a: !operand, %b: !operand, %c: !result) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %slice = arith.constant 512 : index
  %m = memref.dim %c, %c0 : !result
  %n = memref.dim %c, %c1 : !result
  %depth = memref.dim %a, %c1 : !operand
  %rows = arith.ceildivui %m, %c64 : index
  %columns = arith.ceildivui %n, %c64 : index
  %slices = arith.ceildivui %depth, %slice : index

  gpu.launch blocks(%bx, %by, %bz) in (%gx = %rows, %gy = %columns, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    %row = arith.muli %bx, %c64 : index
    %column = arith.muli %by, %c64 : index
    %zero = arith.constant dense<0.0> : !sum
    tile.store %zero to %c[%row, %column] : !sum to !result
    gpu.terminator
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %rows, %gy = %columns, %gz = %slices)
             threads(%tx, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    %row = arith.muli %bx, %c64 : index
    %column = arith.muli %by, %c64 : index
    %begin = arith.muli %bz, %slice : index
    %limit = arith.addi %begin, %slice : index
    %end = arith.minui %limit, %depth : index
    %sa = tile.alloc : !stage
    %sb = tile.alloc : !stage
    %zero = arith.constant dense<0.0> : !sum
    %part = scf.for %k = %begin to %end step %c64 iter_args(%sum = %zero) -> !sum {
      tile.copy %a[%row, %k] to %sa : !operand to !stage
      tile.copy %b[%k, %column] to %sb : !operand to !stage
      %next = tile.mma %sa, %sb, %sum : !stage, !stage -> !sum
      scf.yield %next : !sum
    } {tile.stages = 3}
    tile.atomic_add %part to %c[%row, %column] : !sum to !result
    gpu.terminator
  }
  return
}

func.func @split_k_reference(%a: !operand, %b: !operand) -> !result {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %m = memref.dim %a, %c0 : !operand
  %n = memref.dim %b, %c1 : !operand
  %depth = memref.dim %a, %c1 : !operand
  %c = memref.alloc(%m, %n) : !result
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %total = affine.for %k = 0 to %depth iter_args(%sum = %zero) -> f32 {
        %x = memref.load %a[%i, %k] : !operand
        %y = memref.load %b[%k, %j] : !operand
        %wide_x = arith.extf %x : bf16 to f32
        %wide_y = arith.extf %y : bf16 to f32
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
      %value = arith.sitofp %integer : i32 to bf16
      memref.store %value, %x[%i, %j] : !operand
    }
  }
  return %x : !operand
}

func.func @main() {
  %m = arith.constant 70 : index
  %n = arith.constant 40 : index
  %depth = arith.constant 1100 : index
  %a = func.call @scattered(%m, %depth) : (index, index) -> !operand
  %b = func.call @scattered(%depth, %n) : (index, index) -> !operand
  %c = memref.alloc(%m, %n) : !result
  func.call @split_k(%a, %b, %c) : (!operand, !operand, !result) -> ()
  %expected = func.call @split_k_reference(%a, %b) : (!operand, !operand) -> !result
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %got = memref.load %c[%i, %j] : !result
      %want = memref.load %expected[%i, %j] : !result
      %same = arith.cmpf oeq, %got, %want : f32
      cf.assert %same, "split_k differs from split_k_reference"
    }
  }
  vector.print str "split_k matches its reference\n"
  return
}

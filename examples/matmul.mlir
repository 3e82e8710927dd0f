// C = A * B in bf16, summed in f32. A is M x K and B is K x N, of any size.
!matrix = memref<?x?xbf16>
!stage_a = memref<128x64xbf16, #gpu.address_space<workgroup>>
!stage_b = memref<64x256xbf16, #gpu.address_space<workgroup>>

func.func @matmul(%a: !matrix, %b: !matrix, %c: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %tile_m = arith.constant 128 : index
  %tile_n = arith.constant 256 : index
  %tile_k = arith.constant 64 : index
  %threads = arith.constant 256 : index
  %m = memref.dim %c, %c0 : !matrix
  %n = memref.dim %c, %c1 : !matrix
  %depth = memref.dim %a, %c1 : !matrix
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
      // What lies outside a matrix reads as zero, so ragged sizes need no code.
      tile.copy %a[%row, %k] to %sa : !matrix to !stage_a
      tile.copy %b[%k, %column] to %sb : !matrix to !stage_b
      %next = tile.mma %sa, %sb, %sum : !stage_a, !stage_b -> tensor<128x256xf32>
      scf.yield %next : tensor<128x256xf32>
    } {tile.stages = 4}
    %half = arith.truncf %acc : tensor<128x256xf32> to tensor<128x256xbf16>
    tile.store %half to %c[%row, %column] : tensor<128x256xbf16> to !matrix
    gpu.terminator
  }
  return
}

// The same product as plain loops on the host, a row at a time.
func.func @matmul_reference(%a: !matrix, %b: !matrix) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %m = memref.dim %a, %c0 : !matrix
  %n = memref.dim %b, %c1 : !matrix
  %depth = memref.dim %a, %c1 : !matrix
  %c = memref.alloc(%m, %n) : !matrix
  %sums = memref.alloc(%n) : memref<?xf32>
  scf.for %i = %c0 to %m step %c1 {
    linalg.fill ins(%zero : f32) outs(%sums : memref<?xf32>)
    scf.for %k = %c0 to %depth step %c1 {
      %x = memref.load %a[%i, %k] : !matrix
      %wide_x = arith.extf %x : bf16 to f32
      scf.for %j = %c0 to %n step %c1 {
        %y = memref.load %b[%k, %j] : !matrix
        %wide_y = arith.extf %y : bf16 to f32
        %product = arith.mulf %wide_x, %wide_y : f32
        %sum = memref.load %sums[%j] : memref<?xf32>
        %next = arith.addf %sum, %product : f32
        memref.store %next, %sums[%j] : memref<?xf32>
      }
    }
    scf.for %j = %c0 to %n step %c1 {
      %sum = memref.load %sums[%j] : memref<?xf32>
      %half = arith.truncf %sum : f32 to bf16
      memref.store %half, %c[%i, %j] : !matrix
    }
  }
  memref.dealloc %sums : memref<?xf32>
  return %c : !matrix
}

// Scattered whole numbers from -8 to 8. Their sums are exact in any order.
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

func.func private @check(%m: index, %n: index, %depth: index) {
  %a = func.call @scattered(%m, %depth) : (index, index) -> !matrix
  %b = func.call @scattered(%depth, %n) : (index, index) -> !matrix
  %c = func.call @scattered(%m, %n) : (index, index) -> !matrix
  func.call @matmul(%a, %b, %c) : (!matrix, !matrix, !matrix) -> ()
  %expected = func.call @matmul_reference(%a, %b) : (!matrix, !matrix) -> !matrix
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %got = memref.load %c[%i, %j] : !matrix
      %want = memref.load %expected[%i, %j] : !matrix
      %same = arith.cmpf oeq, %got, %want : bf16
      cf.assert %same, "matmul differs from matmul_reference"
    }
  }
  return
}

func.func @main() {
  // Ragged tiles, first with rows that are aligned to 16 bytes and then with rows that are not.
  %c131 = arith.constant 131 : index
  %c259 = arith.constant 259 : index
  %c264 = arith.constant 264 : index
  %c77 = arith.constant 77 : index
  %c328 = arith.constant 328 : index
  func.call @check(%c131, %c264, %c328) : (index, index, index) -> ()
  func.call @check(%c131, %c259, %c77) : (index, index, index) -> ()
  vector.print str "matmul matches its reference\n"
  return
}

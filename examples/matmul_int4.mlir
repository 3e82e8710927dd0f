// C = A * B with signed 4-bit operands, summed in i32. A is M x K and B is stored N x K, with two
// values along K in each byte. A target with no 4-bit instruction uses two 8-bit ones.
!packed = memref<?x?xi8>
!result = memref<?x?xi32>
!stage = memref<128x64xi8, #gpu.address_space<workgroup>>
!sum = tensor<128x128xi32>

func.func @matmul_int4(%a: !packed, %b: !packed, %c: !result) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  %m = memref.dim %c, %c0 : !result
  %n = memref.dim %c, %c1 : !result
  %bytes = memref.dim %a, %c1 : !packed
  %rows = arith.ceildivui %m, %c128 : index
  %columns = arith.ceildivui %n, %c128 : index

  gpu.launch blocks(%bx, %by, %bz) in (%gx = %rows, %gy = %columns, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c256, %sy = %c1, %sz = %c1) {
    %row = arith.muli %bx, %c128 : index
    %column = arith.muli %by, %c128 : index
    %sa = tile.alloc : !stage
    %sb = tile.alloc : !stage
    %zero = arith.constant dense<0> : !sum
    %acc = scf.for %k = %c0 to %bytes step %c64 iter_args(%sum = %zero) -> !sum {
      tile.copy %a[%row, %k] to %sa : !packed to !stage
      tile.copy %b[%column, %k] to %sb : !packed to !stage
      %next = tile.mma %sa, transposed %sb, %sum {int4} : !stage, !stage -> !sum
      scf.yield %next : !sum
    } {tile.stages = 3}
    tile.store %acc to %c[%row, %column] : !sum to !result
    gpu.terminator
  }
  return
}

// Value k of a row. An even one is in the low half of its byte.
func.func private @value(%x: !packed, %row: index, %k: index) -> i32 {
  %c28 = arith.constant 28 : i32
  %place = affine.apply affine_map<(k) -> (k floordiv 2)>(%k)
  %above = affine.apply affine_map<(k) -> (28 - 4 * (k mod 2))>(%k)
  %byte = memref.load %x[%row, %place] : !packed
  %word = arith.extui %byte : i8 to i32
  %shift = arith.index_cast %above : index to i32
  %top = arith.shli %word, %shift : i32
  %value = arith.shrsi %top, %c28 : i32
  return %value : i32
}

func.func @matmul_int4_reference(%a: !packed, %b: !packed) -> !result {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %m = memref.dim %a, %c0 : !packed
  %n = memref.dim %b, %c0 : !packed
  %bytes = memref.dim %a, %c1 : !packed
  %depth = arith.addi %bytes, %bytes : index
  %c = memref.alloc(%m, %n) : !result
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %total = affine.for %k = 0 to %depth iter_args(%sum = %zero) -> i32 {
        %x = func.call @value(%a, %i, %k) : (!packed, index, index) -> i32
        %y = func.call @value(%b, %j, %k) : (!packed, index, index) -> i32
        %product = arith.muli %x, %y : i32
        %next = arith.addi %sum, %product : i32
        affine.yield %next : i32
      }
      memref.store %total, %c[%i, %j] : !result
    }
  }
  return %c : !result
}

// Scattered bytes, so values from -8 to 7.
func.func private @scattered(%rows: index, %columns: index) -> !packed {
  %x = memref.alloc(%rows, %columns) : !packed
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to %columns {
      %n = affine.apply affine_map<(i, j) -> ((i * 7919 + j * 104729) mod 1009 mod 256)>(%i, %j)
      %value = arith.index_cast %n : index to i8
      memref.store %value, %x[%i, %j] : !packed
    }
  }
  return %x : !packed
}

func.func @main() {
  %m = arith.constant 131 : index
  %n = arith.constant 72 : index
  %bytes = arith.constant 208 : index
  %a = func.call @scattered(%m, %bytes) : (index, index) -> !packed
  %b = func.call @scattered(%n, %bytes) : (index, index) -> !packed
  %c = memref.alloc(%m, %n) : !result
  func.call @matmul_int4(%a, %b, %c) : (!packed, !packed, !result) -> ()
  %expected = func.call @matmul_int4_reference(%a, %b) : (!packed, !packed) -> !result
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %got = memref.load %c[%i, %j] : !result
      %want = memref.load %expected[%i, %j] : !result
      %same = arith.cmpi eq, %got, %want : i32
      cf.assert %same, "matmul_int4 differs from matmul_int4_reference"
    }
  }
  vector.print str "matmul_int4 matches its reference\n"
  return
}

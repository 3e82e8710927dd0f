// A mixture of experts: row i of out is x[tokens[i]] times the weights of expert ids[i / 128].
!m = memref<?x?xbf16>
!w = memref<?x?x?xbf16>
!sa = memref<128x64xbf16, #gpu.address_space<workgroup>>
!sb = memref<64x256xbf16, #gpu.address_space<workgroup>>
!acc = tensor<128x256xf32>
func.func @grouped_gemm(%x: !m, %w: !w, %ids: memref<?xi32>, %tokens: memref<?xi32>, %out: !m) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  %m = memref.dim %out, %c0 : !m
  %n = memref.dim %out, %c1 : !m
  %depth = memref.dim %x, %c1 : !m
  %rows = arith.ceildivui %m, %c128 : index
  %cols = arith.ceildivui %n, %c256 : index
  // Columns first, so that the blocks that run together share their rows.
  gpu.launch blocks(%by, %bx, %bz) in (%gx = %cols, %gy = %rows, %gz = %c1)
             threads(%tx, %ty, %tz) in (%nx = %c256, %ny = %c1, %nz = %c1) {
    %row = arith.muli %bx, %c128 : index
    %col = arith.muli %by, %c256 : index
    %id = memref.load %ids[%bx] : memref<?xi32>
    %e = arith.index_cast %id : i32 to index
    %own = tile.load %tokens[%row] : memref<?xi32> to tensor<128xi32>
    %sa = tile.alloc : !sa
    %sb = tile.alloc : !sb
    %zero = arith.constant dense<0.0> : !acc
    %acc = scf.for %k = %c0 to %depth step %c64 iter_args(%sum = %zero) -> !acc {
      tile.gather_copy %x[%own, %k] to %sa : !m[tensor<128xi32>, index] to !sa
      tile.copy %w[%e, %k, %col] to %sb : !w to !sb
      %next = tile.mma %sa, %sb, %sum : !sa, !sb -> !acc
      scf.yield %next : !acc
    } {tile.stages = 4}
    %h = arith.truncf %acc : !acc to tensor<128x256xbf16>
    tile.store %h to %out[%row, %col] : tensor<128x256xbf16> to !m
    gpu.terminator
  }
  return
}

// GQA decode, 32 q heads on 8 kv heads. q, o: batch x 8 x 4 x 128. Cache: pages x 8 x 16 x 128.
// The 4 heads of a group are padded to the 16 rows of an mma by the tile's own masking.
!q = memref<?x8x4x128xbf16>
!cache = memref<?x8x16x128xbf16>
!skv = memref<64x128xbf16, #gpu.address_space<workgroup>>
!ids = tensor<64xi32>
!s = tensor<16x64xf32>
!acc = tensor<16x128xf32>
!rows = tensor<16xf32>
!qt = tensor<16x128xbf16>
func.func @paged_decode(%q: !q, %kc: !cache, %vc: !cache, %table: memref<?x?xi32>, %lens: memref<?xi32>, %o: !q) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %batch = memref.dim %q, %c0 : !q
  gpu.launch blocks(%h, %b, %bz) in (%gx = %c8, %gy = %batch, %gz = %c1)
             threads(%tx, %ty, %tz) in (%nx = %c128, %ny = %c1, %nz = %c1) {
    %len32 = memref.load %lens[%b] : memref<?xi32>
    %len = arith.index_cast %len32 : i32 to index
    %pages = arith.ceildivui %len, %c64 : index
    %qt = tile.load %q[%b, %h, %c0, %c0] : !q to !qt
    %sk = tile.alloc : !skv
    %sv = tile.alloc : !skv
    %zs = arith.constant dense<0.0> : !s
    %za = arith.constant dense<0.0> : !acc
    %zr = arith.constant dense<0.0> : !rows
    %ninf = arith.constant dense<0xFF800000> : !s
    %ninfr = arith.constant dense<0xFF800000> : !rows
    %scale = arith.constant dense<0.127517431> : !s
    %page_size = arith.constant dense<16> : !ids
    %places = tile.iota along 0 : !ids
    %in_page = arith.remui %places, %page_size : !ids
    %r:3 = scf.for %p = %c0 to %pages step %c1 iter_args(%acc = %za, %max = %ninfr, %sum = %zr) -> (!acc, !rows, !rows) {
      %first = arith.muli %p, %c64 : index
      %first32 = arith.index_cast %first : index to i32
      %firsts = tensor.splat %first32 : !ids
      %tokens = arith.addi %firsts, %places : !ids
      %entries = arith.divui %tokens, %page_size : !ids
      %own = tile.gather %table[%b, %entries] : memref<?x?xi32>[index, !ids] to !ids
      tile.gather_copy %kc[%own, %h, %in_page, %c0] to %sk : !cache[!ids, index, !ids, index] to !skv
      tile.gather_copy %vc[%own, %h, %in_page, %c0] to %sv : !cache[!ids, index, !ids, index] to !skv
      %raw = tile.mma %qt, transposed %sk, %zs : !qt, !skv -> !s
      %scaled = arith.mulf %raw, %scale : !s
      %left = arith.subi %len, %first : index
      %left32 = arith.index_cast %left : index to i32
      %lefts = tensor.splat %left32 : tensor<16x64xi32>
      %col = tile.iota along 1 : tensor<16x64xi32>
      %seen = arith.cmpi slt, %col, %lefts : tensor<16x64xi32>
      %s = arith.select %seen, %scaled, %ninf : tensor<16x64xi1>, !s
      %tmax = tile.reduce max %s along 1 : !s to !rows
      %nmax = arith.maxnumf %max, %tmax : !rows
      %maxes = tile.broadcast %nmax along 1 : !rows to !s
      %d = arith.subf %s, %maxes : !s
      %w = math.exp2 %d fastmath<afn> : !s
      %dm = arith.subf %max, %nmax : !rows
      %fade = math.exp2 %dm fastmath<afn> : !rows
      %tsum = tile.reduce add %w along 1 : !s to !rows
      %nsum = math.fma %sum, %fade, %tsum : !rows
      %fades = tile.broadcast %fade along 1 : !rows to !acc
      %faded = arith.mulf %acc, %fades : !acc
      %pw = arith.truncf %w : !s to tensor<16x64xbf16>
      %next = tile.mma %pw, %sv, %faded : tensor<16x64xbf16>, !skv -> !acc
      scf.yield %next, %nmax, %nsum : !acc, !rows, !rows
    } {tile.stages = 3}
    %sums = tile.broadcast %r#2 along 1 : !rows to !acc
    %mean = arith.divf %r#0, %sums : !acc
    %res = arith.truncf %mean : !acc to !qt
    tile.store %res to %o[%b, %h, %c0, %c0] : !qt to !q
    gpu.terminator
  }
  return
}

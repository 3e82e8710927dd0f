// dx, and in sums the gradients of the gain and the bias. Rows of at most 4096. Blocks stride over the rows.
!m = memref<?x?xbf16>
!vf = memref<?xf32>
!f = tensor<4096xf32>
!n = tensor<4096xbf16>
func.func @layernorm_backward(%x: !m, %dy: !m, %w: memref<?xbf16>, %mean: !vf, %rstd: !vf, %dx: !m, %sums: memref<2x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 256 : index
  %most = arith.constant 264 : index
  %rows = memref.dim %x, %c0 : !m
  %width = memref.dim %x, %c1 : !m
  %blocks = arith.minui %rows, %most : index
  %nothing = arith.constant 0.0 : f32
  gpu.memset %sums, %nothing : memref<2x?xf32>, f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%nx = %threads, %ny = %c1, %nz = %c1) {
    %zero = arith.constant dense<0.0> : !f
    %wn = tile.load %w[%c0] : memref<?xbf16> to !n
    %wf = arith.extf %wn : !n to !f
    %w32 = arith.index_cast %width : index to i32
    %count = arith.sitofp %w32 : i32 to f32
    %r:2 = scf.for %row = %bx to %rows step %gx iter_args(%dwa = %zero, %dba = %zero) -> (!f, !f) {
      %xn = tile.load %x[%row, %c0] : !m to !n
      %dyn = tile.load %dy[%row, %c0] : !m to !n
      %mu = memref.load %mean[%row] : !vf
      %rs = memref.load %rstd[%row] : !vf
      %xf = arith.extf %xn : !n to !f
      %dyf = arith.extf %dyn : !n to !f
      %mus = tensor.splat %mu : !f
      %rss = tensor.splat %rs : !f
      %xc = arith.subf %xf, %mus : !f
      %xhat = arith.mulf %xc, %rss : !f
      %wdy = arith.mulf %wf, %dyf : !f
      %t = arith.mulf %xhat, %wdy : !f
      %s1 = tile.reduce add %t along 0 : !f to f32
      %s2 = tile.reduce add %wdy along 0 : !f to f32
      %m1 = arith.divf %s1, %count : f32
      %m2 = arith.divf %s2, %count : f32
      %m1s = tensor.splat %m1 : !f
      %m2s = tensor.splat %m2 : !f
      %corr = math.fma %xhat, %m1s, %m2s : !f
      %diff = arith.subf %wdy, %corr : !f
      %g = arith.mulf %diff, %rss : !f
      %gn = arith.truncf %g : !f to !n
      tile.store %gn to %dx[%row, %c0] : !n to !m
      %dw2 = math.fma %dyf, %xhat, %dwa : !f
      %db2 = arith.addf %dyf, %dba : !f
      scf.yield %dw2, %db2 : !f, !f
    }
    tile.atomic_add %r#0 to %sums[%c0, %c0] : !f to memref<2x?xf32>
    tile.atomic_add %r#1 to %sums[%c1, %c0] : !f to memref<2x?xf32>
    gpu.terminator
  }
  return
}

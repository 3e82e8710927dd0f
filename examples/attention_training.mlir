// Causal attention for training, on arrays of heads x tokens x 128 in bf16. train.py uses it.
// The forward pass keeps each row's log-sum-exp, from which the backward pass gets the weights again.
!heads = memref<?x?x128xbf16>
!wide_heads = memref<?x?x128xf32>
!per_row = memref<?x?xf32>
!key_stage = memref<128x128xbf16, #gpu.address_space<workgroup>>
!query_stage = memref<64x128xbf16, #gpu.address_space<workgroup>>
!score_stage = memref<128x64xbf16, #gpu.address_space<workgroup>>
!row_stage = memref<64xf32, #gpu.address_space<workgroup>>
!square = tensor<128x128xf32>
!narrow_square = tensor<128x128xbf16>
!rows = tensor<128xf32>
!scores = tensor<128x64xf32>
!narrow_scores = tensor<128x64xbf16>
!queries = tensor<64x128xf32>
!narrow_queries = tensor<64x128xbf16>
!per_query = tensor<64xf32>

// `lse` is in units of log 2, so that the hardware's 2^x serves.
func.func @forward(%q: !heads, %k: !heads, %v: !heads, %o: !heads, %lse: !per_row) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  %heads = memref.dim %q, %c0 : !heads
  %tokens = memref.dim %q, %c1 : !heads
  %blocks = arith.ceildivui %tokens, %c128 : index
  gpu.launch blocks(%block, %head, %bz) in (%gx = %blocks, %gy = %heads, %gz = %c1)
             threads(%tx, %ty, %tz) in (%nx = %c256, %ny = %c1, %nz = %c1) {
    %zero = arith.constant dense<0.0> : !square
    %hidden = arith.constant dense<0xFF800000> : !square
    %no_max = arith.constant dense<0xFF800000> : !rows
    %no_sum = arith.constant dense<0.0> : !rows
    // log2(e) / sqrt(128)
    %scale = arith.constant dense<0.127517431> : !square
    %row_scale = arith.constant dense<0.127517431> : !rows
    %row = arith.muli %block, %c128 : index
    %end = arith.addi %row, %c128 : index
    %sq = tile.alloc : !key_stage
    %sk = tile.alloc : !key_stage
    %sv = tile.alloc : !key_stage
    tile.copy %q[%head, %row, %c0] to %sq : !heads to !key_stage
    %last:3 = scf.for %key = %c0 to %end step %c128
        iter_args(%acc = %zero, %max = %no_max, %sum = %no_sum) -> (!square, !rows, !rows) {
      tile.copy %k[%head, %key, %c0] to %sk : !heads to !key_stage
      tile.copy %v[%head, %key, %c0] to %sv : !heads to !key_stage
      %raw = tile.mma %sq, transposed %sk, %zero : !key_stage, !key_stage -> !square
      %on_diagonal = arith.cmpi eq, %key, %row : index
      %scores = scf.if %on_diagonal -> !square {
        %own = tile.iota along 0 : tensor<128x128xi32>
        %other = tile.iota along 1 : tensor<128x128xi32>
        %seen = arith.cmpi sle, %other, %own : tensor<128x128xi32>
        %masked = arith.select %seen, %raw, %hidden : tensor<128x128xi1>, !square
        scf.yield %masked : !square
      } else {
        scf.yield %raw : !square
      }
      %tile_max = tile.reduce max %scores along 1 : !square to !rows
      %scaled_max = arith.mulf %tile_max, %row_scale : !rows
      %new_max = arith.maxnumf %max, %scaled_max : !rows
      %shift = arith.negf %new_max : !rows
      %shifts = tile.broadcast %shift along 1 : !rows to !square
      %exponent = math.fma %scores, %scale, %shifts : !square
      %weights = math.exp2 %exponent fastmath<afn> : !square
      %drop = arith.subf %max, %new_max : !rows
      %fade = math.exp2 %drop fastmath<afn> : !rows
      %tile_sum = tile.reduce add %weights along 1 : !square to !rows
      %new_sum = math.fma %sum, %fade, %tile_sum : !rows
      %fades = tile.broadcast %fade along 1 : !rows to !square
      %faded = arith.mulf %acc, %fades : !square
      %p = arith.truncf %weights : !square to !narrow_square
      %next = tile.mma %p, %sv, %faded : !narrow_square, !key_stage -> !square
      scf.yield %next, %new_max, %new_sum : !square, !rows, !rows
    } {tile.stages = 2}
    %one = arith.constant dense<1.0> : !rows
    %inverse = arith.divf %one, %last#2 : !rows
    %inverses = tile.broadcast %inverse along 1 : !rows to !square
    %mean = arith.mulf %last#0, %inverses : !square
    %result = arith.truncf %mean : !square to !narrow_square
    tile.store %result to %o[%head, %row, %c0] : !narrow_square to !heads
    %log_sum = math.log2 %last#2 : !rows
    %total = arith.addf %last#1, %log_sum : !rows
    tile.store %total to %lse[%head, %row] : !rows to !per_row
    gpu.terminator
  }
  return
}

// A block owns 128 keys and walks the queries that see them. It keeps dK and dV in registers, and
// adds its share of dQ to memory.
func.func @backward(%do: !heads, %q: !heads, %k: !heads, %v: !heads, %o: !heads, %lse: !per_row,
                    %dq: !heads, %dk: !heads, %dv: !heads) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  %heads = memref.dim %q, %c0 : !heads
  %tokens = memref.dim %q, %c1 : !heads
  %query_blocks = arith.ceildivui %tokens, %c64 : index
  %key_blocks = arith.ceildivui %tokens, %c128 : index
  %delta = gpu.alloc(%heads, %tokens) : !per_row
  %dq_sum = gpu.alloc(%heads, %tokens) : !wide_heads
  gpu.launch blocks(%block, %head, %bz) in (%gx = %query_blocks, %gy = %heads, %gz = %c1)
             threads(%tx, %ty, %tz) in (%nx = %c256, %ny = %c1, %nz = %c1) {
    %zero = arith.constant dense<0.0> : !queries
    %row = arith.muli %block, %c64 : index
    %output = tile.load %o[%head, %row, %c0] : !heads to !narrow_queries
    %gradient = tile.load %do[%head, %row, %c0] : !heads to !narrow_queries
    %wide_output = arith.extf %output : !narrow_queries to !queries
    %wide_gradient = arith.extf %gradient : !narrow_queries to !queries
    %products = arith.mulf %wide_output, %wide_gradient : !queries
    %dot = tile.reduce add %products along 1 : !queries to !per_query
    tile.store %dot to %delta[%head, %row] : !per_query to !per_row
    tile.store %zero to %dq_sum[%head, %row, %c0] : !queries to !wide_heads
    gpu.terminator
  }
  gpu.launch blocks(%block, %head, %bz) in (%gx = %key_blocks, %gy = %heads, %gz = %c1)
             threads(%tx, %ty, %tz) in (%nx = %c256, %ny = %c1, %nz = %c1) {
    %no_keys = arith.constant dense<0.0> : !square
    %no_scores = arith.constant dense<0.0> : !scores
    %no_queries = arith.constant dense<0.0> : !queries
    %scale = arith.constant dense<0.127517431> : !scores
    %key = arith.muli %block, %c128 : index
    %sk = tile.alloc : !key_stage
    %sv = tile.alloc : !key_stage
    %sq = tile.alloc : !query_stage
    %sdo = tile.alloc : !query_stage
    %sds = tile.alloc : !score_stage
    %slse = tile.alloc : !row_stage
    %sdelta = tile.alloc : !row_stage
    tile.copy %k[%head, %key, %c0] to %sk : !heads to !key_stage
    tile.copy %v[%head, %key, %c0] to %sv : !heads to !key_stage
    %last:2 = scf.for %row = %key to %tokens step %c64
        iter_args(%dk_sum = %no_keys, %dv_sum = %no_keys) -> (!square, !square) {
      tile.copy %q[%head, %row, %c0] to %sq : !heads to !query_stage
      tile.copy %do[%head, %row, %c0] to %sdo : !heads to !query_stage
      tile.copy %lse[%head, %row] to %slse : !per_row to !row_stage
      tile.copy %delta[%head, %row] to %sdelta : !per_row to !row_stage
      // Keys run down these tiles, and queries across.
      %raw = tile.mma %sk, transposed %sq, %no_scores : !key_stage, !query_stage -> !scores
      %dp = tile.mma %sv, transposed %sdo, %no_scores : !key_stage, !query_stage -> !scores
      %log_sum = tile.load %slse : !row_stage to !per_query
      %negated = arith.negf %log_sum : !per_query
      %shifts = tile.broadcast %negated along 0 : !per_query to !scores
      %exponent = math.fma %raw, %scale, %shifts : !scores
      %unmasked = math.exp2 %exponent fastmath<afn> : !scores
      %ahead = arith.subi %row, %key : index
      %ahead_i32 = arith.index_cast %ahead : index to i32
      %aheads = tensor.splat %ahead_i32 : tensor<128x64xi32>
      %own = tile.iota along 0 : tensor<128x64xi32>
      %column = tile.iota along 1 : tensor<128x64xi32>
      %query = arith.addi %column, %aheads : tensor<128x64xi32>
      %seen = arith.cmpi sle, %own, %query : tensor<128x64xi32>
      %p = arith.select %seen, %unmasked, %no_scores : tensor<128x64xi1>, !scores
      %narrow_p = arith.truncf %p : !scores to !narrow_scores
      %next_dv = tile.mma %narrow_p, %sdo, %dv_sum : !narrow_scores, !query_stage -> !square
      %dot = tile.load %sdelta : !row_stage to !per_query
      %dots = tile.broadcast %dot along 0 : !per_query to !scores
      %centred = arith.subf %dp, %dots : !scores
      %ds = arith.mulf %p, %centred : !scores
      %narrow_ds = arith.truncf %ds : !scores to !narrow_scores
      tile.store %narrow_ds to %sds[%c0, %c0] : !narrow_scores to !score_stage
      %share = tile.mma transposed %sds, %sk, %no_queries : !score_stage, !key_stage -> !queries
      // This one runs while the share of dQ goes out.
      %next_dk = tile.mma %narrow_ds, %sq, %dk_sum : !narrow_scores, !query_stage -> !square
      tile.atomic_add %share to %dq_sum[%head, %row, %c0] : !queries to !wide_heads
      scf.yield %next_dk, %next_dv : !square, !square
    } {tile.stages = 3}
    // 1 / sqrt(128)
    %root = arith.constant dense<0.0883883476> : !square
    %scaled_dk = arith.mulf %last#0, %root : !square
    %narrow_dk = arith.truncf %scaled_dk : !square to !narrow_square
    %narrow_dv = arith.truncf %last#1 : !square to !narrow_square
    tile.store %narrow_dk to %dk[%head, %key, %c0] : !narrow_square to !heads
    tile.store %narrow_dv to %dv[%head, %key, %c0] : !narrow_square to !heads
    gpu.terminator
  }
  gpu.launch blocks(%block, %head, %bz) in (%gx = %query_blocks, %gy = %heads, %gz = %c1)
             threads(%tx, %ty, %tz) in (%nx = %c256, %ny = %c1, %nz = %c1) {
    %row = arith.muli %block, %c64 : index
    %sum = tile.load %dq_sum[%head, %row, %c0] : !wide_heads to !queries
    %root = arith.constant dense<0.0883883476> : !queries
    %scaled = arith.mulf %sum, %root : !queries
    %narrow = arith.truncf %scaled : !queries to !narrow_queries
    tile.store %narrow to %dq[%head, %row, %c0] : !narrow_queries to !heads
    gpu.terminator
  }
  gpu.dealloc %dq_sum : !wide_heads
  gpu.dealloc %delta : !per_row
  return
}

// Flash attention, forward: O = softmax(Q * K^T / sqrt(128)) * V, plain or causal, in bf16.
// The arrays are heads x tokens x 128, with any batch folded into the heads, of any length.
!heads = memref<?x?x128xbf16>
!stage = memref<128x128xbf16, #gpu.address_space<workgroup>>
!tile = tensor<128x128xf32>
!narrow = tensor<128x128xbf16>
!rows = tensor<128xf32>
!places = tensor<128x128xi32>

module attributes {gpu.container_module} {
gpu.module @kernels {
  // One block's 128 queries, from `row` on, against the first `keys` keys.
  func.func private @attend(%q: !heads, %k: !heads, %v: !heads, %o: !heads, %row: index,
                            %keys: index, %causal: i1) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c128 = arith.constant 128 : index
    %zero = arith.constant dense<0.0> : !tile
    %hidden = arith.constant dense<0xFF800000> : !tile
    %no_max = arith.constant dense<0xFF800000> : !rows
    %no_sum = arith.constant dense<0.0> : !rows
    %one = arith.constant dense<1.0> : !rows
    // log2(e) / sqrt(128), so that the hardware's 2^x serves for e^x.
    %scale = arith.constant dense<0.127517431> : !tile
    %row_scale = arith.constant dense<-0.127517431> : !rows
    %head = gpu.block_id y
    %sq = tile.alloc : !stage
    %sk = tile.alloc : !stage
    %sv = tile.alloc : !stage
    tile.copy %q[%head, %row, %c0] to %sq : !heads to !stage

    // From the last tile of keys to the first. Only the last needs a mask.
    %last_key = arith.subi %keys, %c1 : index
    %last_tile = arith.divui %last_key, %c128 : index
    %tiles = arith.addi %last_tile, %c1 : index
    %end:3 = scf.for %step = %c0 to %tiles step %c1
        iter_args(%acc = %zero, %max = %no_max, %sum = %no_sum) -> (!tile, !rows, !rows) {
      %number = arith.subi %last_tile, %step : index
      %key = arith.muli %number, %c128 : index
      tile.copy %k[%head, %key, %c0] to %sk : !heads to !stage
      tile.copy %v[%head, %key, %c0] to %sv : !heads to !stage
      %raw = tile.mma %sq, transposed %sk, %zero : !stage, !stage -> !tile
      %is_last = arith.cmpi eq, %step, %c0 : index
      %scores = scf.if %is_last -> !tile {
        %left = arith.subi %last_key, %key : index
        %left_i32 = arith.index_cast %left : index to i32
        %final = tensor.splat %left_i32 : !places
        %own = tile.iota along 0 : !places
        %limit = arith.select %causal, %own, %final : !places
        %column = tile.iota along 1 : !places
        %seen = arith.cmpi sle, %column, %limit : !places
        %masked = arith.select %seen, %raw, %hidden : tensor<128x128xi1>, !tile
        scf.yield %masked : !tile
      } else {
        scf.yield %raw : !tile
      }
      %tile_max = tile.reduce max %scores along 1 : !tile to !rows
      %new_max = arith.maxnumf %max, %tile_max : !rows
      %shift = arith.mulf %new_max, %row_scale : !rows
      %shifts = tile.broadcast %shift along 1 : !rows to !tile
      %exponent = math.fma %scores, %scale, %shifts : !tile
      %weights = math.exp2 %exponent fastmath<afn> : !tile
      // What was summed so far shrinks to the new maximum.
      %growth = arith.subf %new_max, %max : !rows
      %log_fade = arith.mulf %growth, %row_scale : !rows
      %fade = math.exp2 %log_fade fastmath<afn> : !rows
      %tile_sum = tile.reduce add %weights along 1 : !tile to !rows
      %new_sum = math.fma %sum, %fade, %tile_sum : !rows
      %fades = tile.broadcast %fade along 1 : !rows to !tile
      %faded = arith.mulf %acc, %fades : !tile
      %p = arith.truncf %weights : !tile to !narrow
      %next = tile.mma %p, %sv, %faded : !narrow, !stage -> !tile
      scf.yield %next, %new_max, %new_sum : !tile, !rows, !rows
    } {tile.stages = 2}
    %inverse = arith.divf %one, %end#2 : !rows
    %inverses = tile.broadcast %inverse along 1 : !rows to !tile
    %mean = arith.mulf %end#0, %inverses : !tile
    %result = arith.truncf %mean : !tile to !narrow
    tile.store %result to %o[%head, %row, %c0] : !narrow to !heads
    return
  }

  gpu.func @plain(%q: !heads, %k: !heads, %v: !heads, %o: !heads) kernel {
    %c1 = arith.constant 1 : index
    %c128 = arith.constant 128 : index
    %false = arith.constant false
    %block = gpu.block_id x
    %row = arith.muli %block, %c128 : index
    %keys = memref.dim %k, %c1 : !heads
    func.call @attend(%q, %k, %v, %o, %row, %keys, %false)
        : (!heads, !heads, !heads, !heads, index, index, i1) -> ()
    gpu.return
  }

  gpu.func @causal(%q: !heads, %k: !heads, %v: !heads, %o: !heads) kernel {
    %c128 = arith.constant 128 : index
    %true = arith.constant true
    %block = gpu.block_id x
    %row = arith.muli %block, %c128 : index
    %keys = arith.addi %row, %c128 : index
    func.call @attend(%q, %k, %v, %o, %row, %keys, %true)
        : (!heads, !heads, !heads, !heads, index, index, i1) -> ()
    gpu.return
  }
}

// With `causal`, query i sees keys 0 to i, and there must be as many keys as queries.
func.func @attention(%q: !heads, %k: !heads, %v: !heads, %o: !heads, %causal: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  %heads = memref.dim %q, %c0 : !heads
  %queries = memref.dim %q, %c1 : !heads
  %blocks = arith.ceildivui %queries, %c128 : index
  scf.if %causal {
    gpu.launch_func @kernels::@causal blocks in (%blocks, %heads, %c1) threads in (%c256, %c1, %c1)
        args(%q : !heads, %k : !heads, %v : !heads, %o : !heads)
  } else {
    gpu.launch_func @kernels::@plain blocks in (%blocks, %heads, %c1) threads in (%c256, %c1, %c1)
        args(%q : !heads, %k : !heads, %v : !heads, %o : !heads)
  }
  return
}

// The definition, in f64 on the host, which needs no running maximum.
func.func @attention_reference(%q: !heads, %k: !heads, %v: !heads, %causal: i1) -> !heads {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %root = arith.constant 11.313708498984761 : f64
  %heads = memref.dim %q, %c0 : !heads
  %queries = memref.dim %q, %c1 : !heads
  %keys = memref.dim %k, %c1 : !heads
  %o = memref.alloc(%heads, %queries) : !heads
  %sums = memref.alloca() : memref<128xf64>
  affine.for %h = 0 to %heads {
    affine.for %i = 0 to %queries {
      affine.for %d = 0 to 128 {
        memref.store %zero, %sums[%d] : memref<128xf64>
      }
      %own = arith.addi %i, %c1 : index
      %seen = arith.select %causal, %own, %keys : index
      %total = scf.for %j = %c0 to %seen step %c1 iter_args(%so_far = %zero) -> f64 {
        %dot = affine.for %d = 0 to 128 iter_args(%partial = %zero) -> f64 {
          %x = memref.load %q[%h, %i, %d] : !heads
          %y = memref.load %k[%h, %j, %d] : !heads
          %wide_x = arith.extf %x : bf16 to f64
          %wide_y = arith.extf %y : bf16 to f64
          %product = arith.mulf %wide_x, %wide_y : f64
          %next = arith.addf %partial, %product : f64
          affine.yield %next : f64
        }
        %score = arith.divf %dot, %root : f64
        %weight = math.exp %score : f64
        affine.for %d = 0 to 128 {
          %x = memref.load %v[%h, %j, %d] : !heads
          %wide = arith.extf %x : bf16 to f64
          %term = arith.mulf %weight, %wide : f64
          %sum = memref.load %sums[%d] : memref<128xf64>
          %next = arith.addf %sum, %term : f64
          memref.store %next, %sums[%d] : memref<128xf64>
        }
        %next = arith.addf %so_far, %weight : f64
        scf.yield %next : f64
      }
      affine.for %d = 0 to 128 {
        %sum = memref.load %sums[%d] : memref<128xf64>
        %mean = arith.divf %sum, %total : f64
        %narrow = arith.truncf %mean : f64 to bf16
        memref.store %narrow, %o[%h, %i, %d] : !heads
      }
    }
  }
  return %o : !heads
}

// Two heads of 300 tokens, scattered from -2 to 2.
func.func private @scattered(%seed: index) -> !heads {
  %c2 = arith.constant 2 : index
  %c300 = arith.constant 300 : index
  %unit = arith.constant 0.125 : bf16
  %x = memref.alloc(%c2, %c300) : !heads
  affine.for %h = 0 to 2 {
    affine.for %i = 0 to 300 {
      affine.for %d = 0 to 128 {
        %place = affine.linearize_index [%seed, %h, %i, %d] by (2, 300, 128) : index
        %square = arith.muli %place, %place : index
        %n = affine.apply affine_map<()[x] -> (x mod 104729 mod 33 - 16)>()[%square]
        %integer = arith.index_cast %n : index to i32
        %whole = arith.sitofp %integer : i32 to bf16
        %value = arith.mulf %whole, %unit : bf16
        memref.store %value, %x[%h, %i, %d] : !heads
      }
    }
  }
  return %x : !heads
}

func.func private @check(%causal: i1) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  // Two steps of bf16 at the largest results.
  %tolerance = arith.constant 0.016 : bf16
  %q = func.call @scattered(%c1) : (index) -> !heads
  %k = func.call @scattered(%c2) : (index) -> !heads
  %v = func.call @scattered(%c3) : (index) -> !heads
  %o = func.call @scattered(%c1) : (index) -> !heads
  func.call @attention(%q, %k, %v, %o, %causal) : (!heads, !heads, !heads, !heads, i1) -> ()
  %expected = func.call @attention_reference(%q, %k, %v, %causal)
      : (!heads, !heads, !heads, i1) -> !heads
  affine.for %h = 0 to 2 {
    affine.for %i = 0 to 300 {
      affine.for %d = 0 to 128 {
        %got = memref.load %o[%h, %i, %d] : !heads
        %want = memref.load %expected[%h, %i, %d] : !heads
        %difference = arith.subf %got, %want : bf16
        %error = math.absf %difference : bf16
        %close = arith.cmpf ole, %error, %tolerance : bf16
        cf.assert %close, "attention differs from attention_reference"
      }
    }
  }
  return
}

func.func @main() {
  %false = arith.constant false
  %true = arith.constant true
  func.call @check(%false) : (i1) -> ()
  func.call @check(%true) : (i1) -> ()
  vector.print str "attention matches its reference\n"
  return
}
}

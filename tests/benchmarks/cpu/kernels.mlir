// Four classic kernels. All matrices are n by n; speed.py adds a @main.
!matrix = memref<?x?xf32>
!tile = memref<16x16xf32, #gpu.address_space<workgroup>>
!padded = memref<16x17xf32, #gpu.address_space<workgroup>>
!sums = memref<256xf32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @matmul(%a: !matrix, %b: !matrix, %out: !matrix, %n: index)
      workgroup(%tile_a: !tile, %tile_b: !tile) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c16 = arith.constant 16 : index
    %zero = arith.constant 0.0 : f32
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    %column = gpu.global_id x
    %row = gpu.global_id y
    %total = scf.for %start = %c0 to %n step %c16 iter_args(%before = %zero) -> f32 {
      %across = arith.addi %start, %x : index
      %down = arith.addi %start, %y : index
      %from_a = memref.load %a[%row, %across] : !matrix
      memref.store %from_a, %tile_a[%y, %x] : !tile
      %from_b = memref.load %b[%down, %column] : !matrix
      memref.store %from_b, %tile_b[%y, %x] : !tile
      gpu.barrier
      %after = scf.for %k = %c0 to %c16 step %c1 iter_args(%sum = %before) -> f32 {
        %left = memref.load %tile_a[%y, %k] : !tile
        %right = memref.load %tile_b[%k, %x] : !tile
        %next = math.fma %left, %right, %sum : f32
        scf.yield %next : f32
      }
      gpu.barrier
      scf.yield %after : f32
    }
    memref.store %total, %out[%row, %column] : !matrix
    gpu.return
  }

  gpu.func @reduction(%a: !matrix, %b: !matrix, %out: !matrix, %n: index)
      workgroup(%sums: !sums) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c128 = arith.constant 128 : index
    %x = gpu.thread_id x
    %column = gpu.global_id x
    %row = gpu.global_id y
    %value = memref.load %a[%row, %column] : !matrix
    memref.store %value, %sums[%x] : !sums
    gpu.barrier
    scf.while (%stride = %c128) : (index) -> index {
      %more = arith.cmpi sgt, %stride, %c0 : index
      scf.condition(%more) %stride : index
    } do {
    ^round(%stride: index):
      %active = arith.cmpi slt, %x, %stride : index
      scf.if %active {
        %partner = arith.addi %x, %stride : index
        %own = memref.load %sums[%x] : !sums
        %other = memref.load %sums[%partner] : !sums
        %both = arith.addf %own, %other : f32
        memref.store %both, %sums[%x] : !sums
      }
      gpu.barrier
      %half = arith.shrui %stride, %c1 : index
      scf.yield %half : index
    }
    %first = arith.cmpi eq, %x, %c0 : index
    scf.if %first {
      %block = gpu.block_id x
      %total = memref.load %sums[%c0] : !sums
      memref.store %total, %out[%row, %block] : !matrix
    }
    gpu.return
  }

  gpu.func @transpose(%a: !matrix, %b: !matrix, %out: !matrix, %n: index)
      workgroup(%tile: !padded) kernel {
    %c16 = arith.constant 16 : index
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    %block_x = gpu.block_id x
    %block_y = gpu.block_id y
    %left = arith.muli %block_x, %c16 : index
    %top = arith.muli %block_y, %c16 : index
    %row = arith.addi %top, %y : index
    %column = arith.addi %left, %x : index
    %value = memref.load %a[%row, %column] : !matrix
    memref.store %value, %tile[%y, %x] : !padded
    gpu.barrier
    %new_row = arith.addi %left, %y : index
    %new_column = arith.addi %top, %x : index
    %moved = memref.load %tile[%x, %y] : !padded
    memref.store %moved, %out[%new_row, %new_column] : !matrix
    gpu.return
  }

  gpu.func @stencil(%a: !matrix, %b: !matrix, %out: !matrix, %n: index) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %four = arith.constant 4.0 : f32
    %column = gpu.global_id x
    %row = gpu.global_id y
    %last = arith.subi %n, %c1 : index
    %past_left = arith.cmpi sgt, %column, %c0 : index
    %before_right = arith.cmpi slt, %column, %last : index
    %past_top = arith.cmpi sgt, %row, %c0 : index
    %before_bottom = arith.cmpi slt, %row, %last : index
    %across = arith.andi %past_left, %before_right : i1
    %down = arith.andi %past_top, %before_bottom : i1
    %inside = arith.andi %across, %down : i1
    scf.if %inside {
      %above = arith.subi %row, %c1 : index
      %below = arith.addi %row, %c1 : index
      %left = arith.subi %column, %c1 : index
      %right = arith.addi %column, %c1 : index
      %north = memref.load %a[%above, %column] : !matrix
      %south = memref.load %a[%below, %column] : !matrix
      %west = memref.load %a[%row, %left] : !matrix
      %east = memref.load %a[%row, %right] : !matrix
      %centre = memref.load %a[%row, %column] : !matrix
      %two = arith.addf %north, %south : f32
      %three = arith.addf %two, %west : f32
      %around = arith.addf %three, %east : f32
      %weighted = arith.mulf %four, %centre : f32
      %result = arith.subf %around, %weighted : f32
      memref.store %result, %out[%row, %column] : !matrix
    }
    gpu.return
  }
}

!vector = memref<?xf32>

module attributes {gpu.container_module} {
  gpu.module @scaling {
    gpu.func @scale(%x: !vector, %factor: f32) kernel {
      %i = gpu.global_id x
      %old = memref.load %x[%i] : !vector
      %new = arith.mulf %old, %factor : f32
      memref.store %new, %x[%i] : !vector
      gpu.return
    }
  }

  gpu.module @spinning {
    // Counts in twos until it reaches 1. Merely polling would be found out as a deadlock.
    gpu.func @spin(%flag: memref<1xi32>) kernel {
      %c0 = arith.constant 0 : index
      %one = arith.constant 1 : i32
      scf.while : () -> () {
        %two = arith.constant 2 : i32
        %old = memref.atomic_rmw addi %two, %flag[%c0] : (i32, memref<1xi32>) -> i32
        %waits = arith.cmpi ne, %old, %one : i32
        scf.condition(%waits)
      } do {
        scf.yield
      }
      gpu.return
    }
  }

  gpu.module @faulting {
    gpu.func @wild(%x: !vector) kernel {
      %far = arith.constant 35184372088832 : index
      %one = arith.constant 1.0 : f32
      memref.store %one, %x[%far] : !vector
      gpu.return
    }
  }

  func.func @announce_and_spin(%flag: memref<1xi32>) {
    %c1 = arith.constant 1 : index
    vector.print str "spinning\n"
    gpu.launch_func @spinning::@spin blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%flag : memref<1xi32>)
    return
  }

  func.func @sum(%x: !vector) -> (f32, index) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0.0 : f32
    %size = memref.dim %x, %c0 : !vector
    %total = scf.for %i = %c0 to %size step %c1 iter_args(%partial = %zero) -> f32 {
      %element = memref.load %x[%i] : !vector
      %next = arith.addf %partial, %element : f32
      scf.yield %next : f32
    }
    return %total, %size : f32, index
  }
}

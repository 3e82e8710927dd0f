module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @scale(%x: memref<?xf32>, %factor: f32) kernel {
      %i = gpu.global_id x
      %value = memref.load %x[%i] : memref<?xf32>
      %scaled = arith.mulf %value, %factor : f32
      memref.store %scaled, %x[%i] : memref<?xf32>
      gpu.return
    }

    gpu.func @racy(%x: memref<?xf32>) kernel {
      %c0 = arith.constant 0 : index
      %i = gpu.thread_id x
      %value = memref.load %x[%i] : memref<?xf32>
      memref.store %value, %x[%c0] : memref<?xf32>
      gpu.return
    }
  }

  func.func @add(%a: memref<?xf32>, %b: memref<?xf32>, %sum: memref<?xf32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %n = memref.dim %sum, %c0 : memref<?xf32>
    gpu.launch blocks(%i, %by, %bz) in (%gx = %n, %gy = %c1, %gz = %c1)
               threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
      %x = memref.load %a[%i] : memref<?xf32>
      %y = memref.load %b[%i] : memref<?xf32>
      %z = arith.addf %x, %y : f32
      memref.store %z, %sum[%i] : memref<?xf32>
      gpu.terminator
    }
    return
  }

  func.func @mark(%a: memref<?xf32>, %b: memref<?xf32>) {
    %one = arith.constant 1.0 : f32
    %two = arith.constant 2.0 : f32
    affine.store %one, %a[0] : memref<?xf32>
    affine.store %two, %b[0] : memref<?xf32>
    return
  }

  func.func @echo(%i: i64, %x: f64, %flag: i1) -> (i64, f64, i1) {
    return %i, %x, %flag : i64, f64, i1
  }

  func.func @greet() {
    vector.print str "hello\n"
    return
  }

  func.func @spin() {
    vector.print str "spinning\n"
    cf.br ^again
  ^again:
    cf.br ^again
  }
}

!v = memref<?xf32>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @double(%x: !v, %y: !v) kernel {
      %i = gpu.thread_id x
      %value = memref.load %x[%i] : !v
      %twice = arith.addf %value, %value : f32
      memref.store %twice, %y[%i] : !v
      gpu.return
    }
  }

  func.func @doubled(%x: !v) -> !v {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %n = memref.dim %x, %c0 : !v
    %y = gpu.alloc(%n) : !v
    gpu.launch_func @kernels::@double blocks in (%c1, %c1, %c1) threads in (%n, %c1, %c1)
        args(%x : !v, %y : !v)
    return %y : !v
  }

  func.func @quadruple(%x: !v, %y: !v) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %n = memref.dim %x, %c0 : !v
    %between = func.call @doubled(%x) : (!v) -> !v
    %done = gpu.launch_func async @kernels::@double blocks in (%c1, %c1, %c1)
        threads in (%n, %c1, %c1) args(%between : !v, %y : !v)
    gpu.wait [%done]
    gpu.dealloc %between : !v
    return
  }

  func.func @quadrupled(%x: !v) -> !v {
    %once = func.call @doubled(%x) : (!v) -> !v
    %twice = func.call @doubled(%once) : (!v) -> !v
    return %twice : !v
  }

  func.func @leave(%x: !v) {
    %unused = func.call @quadrupled(%x) : (!v) -> !v
    return
  }

  func.func @same(%x: !v) -> !v {
    return %x : !v
  }

  func.func @first(%x: !v) -> f32 {
    %c0 = arith.constant 0 : index
    %n = memref.dim %x, %c0 : !v
    %copy = memref.alloc(%n) : !v
    gpu.memcpy %copy, %x : !v, !v
    %value = memref.load %copy[%c0] : !v
    return %value : f32
  }
}

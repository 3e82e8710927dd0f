// Should give y = 2 * x, back to front. One element comes out wrong; tour-debugger.hd finds out why.
!buffer = memref<128xf32, #gpu.address_space<workgroup>>

func.func @twice(%value: f32) -> f32 {
  %sum = arith.addf %value, %value : f32
  return %sum : f32
}

func.func @flip(%x: memref<128xf32>, %y: memref<128xf32>) {
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1)
             workgroup(%buffer: !buffer) {
    %own = memref.load %x[%t] : memref<128xf32>
    memref.store %own, %buffer[%t] : !buffer
    gpu.barrier
    %c37 = arith.constant 37 : index
    %strays = arith.cmpi eq, %t, %c37 : index
    scf.if %strays {
      %lane = gpu.lane_id
      memref.store %own, %buffer[%lane] : !buffer
    }
    gpu.barrier
    %c127 = arith.constant 127 : index
    %opposite = arith.subi %c127, %t : index
    %other = memref.load %buffer[%opposite] : !buffer
    %result = func.call @twice(%other) : (f32) -> f32
    memref.store %result, %y[%t] : memref<128xf32>
    gpu.terminator
  }
  return
}

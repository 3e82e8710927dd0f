// The most that the sanitizer keeps: each element is written, and then read by three threads.
// speed.py fills in the capitals. STRIDE is odd, so each element is taken once.
!array = memref<ELEMENTSxTYPE>
#element = affine_map<(first, thread) -> ((first + thread) * STRIDE mod ELEMENTS)>

func.func @main() {
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %blocks = arith.constant BLOCKS : index
  %elements = arith.constant ELEMENTS : index
  %array = gpu.alloc host_shared () : !array
  gpu.launch blocks(%block, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
             threads(%thread, %ty, %tz) in (%sx = %c256, %sy = %c1, %sz = %c1) {
    %c32 = arith.constant 32 : index
    %c129 = arith.constant 129 : index
    %one = arith.constant 1 : TYPE
    %start = arith.muli %block, %c256 : index
    %step = arith.muli %blocks, %c256 : index
    %near = arith.xori %thread, %c32 : index
    %far = arith.xori %thread, %c129 : index
    scf.for %first = %start to %elements step %step {
      %own = affine.apply #element(%first, %thread)
      %second = affine.apply #element(%first, %near)
      %third = affine.apply #element(%first, %far)
      memref.store %one, %array[%own] : !array
      gpu.barrier
      %a = memref.load %array[%own] : !array
      %b = memref.load %array[%second] : !array
      %c = memref.load %array[%third] : !array
      %ab = arith.andi %a, %b : TYPE
      %abc = arith.andi %ab, %c : TYPE
      %written = arith.cmpi eq, %abc, %one : TYPE
      cf.assert %written, "an element is missing"
    }
    gpu.terminator
  }
  return
}

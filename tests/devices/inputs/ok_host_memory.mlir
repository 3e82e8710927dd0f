// EXPECT-OUT: 7 42 ( 1, 2, 2, 3 ) ( 0, 9, 9, 0 ) ( 0, 2, 2, 0 ) 4294967298
// Shared and unregistered memory, arguments that overlap, strided copies, and a wide memset.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = arith.constant 0 : i32
  %seven = arith.constant 7 : i32
  %nine = arith.constant 9 : i32
  gpu.set_default_device %first

  %shared = gpu.alloc host_shared () : memref<2xi32>
  memref.store %seven, %shared[%c0] : memref<2xi32>
  %plain = memref.alloc() : memref<4xi32>
  %start = arith.constant dense<[1, 2, 3, 4]> : vector<4xi32>
  vector.store %start, %plain[%c0] : memref<4xi32>, vector<4xi32>
  %tail = memref.subview %plain[2] [2] [1] : memref<4xi32> to memref<2xi32, strided<[1], offset: 2>>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %c2 = arith.constant 2 : index
    %six = arith.constant 6 : i32
    %x = memref.load %shared[%c0] : memref<2xi32>
    %y = arith.muli %x, %six : i32
    memref.store %y, %shared[%c1] : memref<2xi32>
    %third = memref.load %plain[%c2] : memref<4xi32>
    memref.store %third, %tail[%c1] : memref<2xi32, strided<[1], offset: 2>>
    %second = memref.load %plain[%c1] : memref<4xi32>
    memref.store %second, %plain[%c2] : memref<4xi32>
    gpu.terminator
  }
  %kept = memref.load %shared[%c0] : memref<2xi32>
  vector.print %kept : i32
  %product = memref.load %shared[%c1] : memref<2xi32>
  vector.print %product : i32
  %moved = vector.load %plain[%c0] : memref<4xi32>, vector<4xi32>
  vector.print %moved : vector<4xi32>

  %grid = gpu.alloc () : memref<2x4xi32>
  gpu.memset %grid, %first : memref<2x4xi32>, i32
  %inner = memref.subview %grid[0, 1] [2, 2] [1, 1]
      : memref<2x4xi32> to memref<2x2xi32, strided<[4, 1], offset: 1>>
  gpu.memset %inner, %nine : memref<2x2xi32, strided<[4, 1], offset: 1>>, i32
  %to = memref.subview %grid[1, 1] [1, 2] [1, 1]
      : memref<2x4xi32> to memref<2xi32, strided<[1], offset: 5>>
  %from = memref.subview %plain[1] [2] [1] : memref<4xi32> to memref<2xi32, strided<[1], offset: 1>>
  gpu.memcpy %to, %from : memref<2xi32, strided<[1], offset: 5>>, memref<2xi32, strided<[1], offset: 1>>
  %back = memref.alloca() : memref<2x4xi32>
  gpu.memcpy %back, %grid : memref<2x4xi32>, memref<2x4xi32>
  gpu.dealloc %grid : memref<2x4xi32>
  %top = vector.load %back[%c0, %c0] : memref<2x4xi32>, vector<4xi32>
  vector.print %top : vector<4xi32>
  %bottom = vector.load %back[%c1, %c0] : memref<2x4xi32>, vector<4xi32>
  vector.print %bottom : vector<4xi32>

  %long = arith.constant 4294967298 : i64
  %longs = gpu.alloc host_shared () : memref<3xi64>
  gpu.memset %longs, %long : memref<3xi64>, i64
  %filled = memref.load %longs[%c1] : memref<3xi64>
  vector.print %filled : i64
  return
}

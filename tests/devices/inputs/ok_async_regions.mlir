// EXPECT-OUT: 15 30
// The async dialect around a launch, with an async function and a group.
async.func @twice(%x : i32) -> !async.value<i32> {
  %y = arith.addi %x, %x : i32
  return %y : i32
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %five = arith.constant 5 : i32
  %host = memref.alloc() : memref<1xi32>
  %filled, %value = async.execute -> !async.value<memref<1xi32>> {
    %device = gpu.alloc () : memref<1xi32>
    gpu.memset %device, %five : memref<1xi32>, i32
    async.yield %device : memref<1xi32>
  }
  %done = async.execute [%filled] (%value as %device : !async.value<memref<1xi32>>) {
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
               threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
      %three = arith.constant 3 : i32
      %x = memref.load %device[%c0] : memref<1xi32>
      %y = arith.muli %x, %three : i32
      memref.store %y, %device[%c0] : memref<1xi32>
      gpu.terminator
    }
    gpu.memcpy %host, %device : memref<1xi32>, memref<1xi32>
    async.yield
  }
  %group = async.create_group %c1 : !async.group
  %rank = async.add_to_group %done, %group : !async.token
  async.await_all %group
  %result = memref.load %host[%c0] : memref<1xi32>
  vector.print %result : i32
  %later = async.call @twice(%result) : (i32) -> !async.value<i32>
  %doubled = async.await %later : !async.value<i32>
  vector.print %doubled : i32
  return
}

// EXPECT-OUT: before -3 253 0 5000000000 1.50 2.5e-01 100% after
// Each argument is cast to what its conversion reads.
func.func @main() {
  %c1 = arith.constant 1 : index
  vector.print str "before\n"
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %byte = arith.constant -3 : i8
    %long = arith.constant 5000000000 : i64
    %half = arith.constant 1.5 : f16
    %real = arith.constant 0.25 : f64
    gpu.printf "%d %u %d %lld %.2f %.1e 100%%\n", %byte, %byte, %tx, %long, %half, %real
        : i8, i8, index, i64, f16, f64
    gpu.terminator
  }
  vector.print str "after\n"
  return
}

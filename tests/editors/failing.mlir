// TARGET: sm_75
func.func @main() {
  %false = arith.constant false
  cf.assert %false, "it went wrong"
  return
}

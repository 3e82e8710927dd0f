// An affine.for has no mapping, so a script asks for the pass that makes a launch of the nest.
// Prints: ( 7, 8, 9, 10 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c7 = arith.constant 7 : index
  %table = memref.alloc() : memref<8x8xindex>
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to 8 {
      %sum = arith.addi %i, %j : index
      memref.store %sum, %table[%i, %j] : memref<8x8xindex>
    }
  }
  %row = vector.load %table[%c7, %c0] : memref<8x8xindex>, vector<4xindex>
  vector.print %row : vector<4xindex>
  return
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root : !transform.any_op {transform.readonly}) {
    %main = transform.structured.match ops{["func.func"]} in %root
        : (!transform.any_op) -> !transform.any_op
    %mapped = transform.apply_registered_pass "convert-affine-for-to-gpu"
        with options = {"gpu-block-dims" = 1, "gpu-thread-dims" = 1} to %main
        : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

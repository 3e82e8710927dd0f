// A transform script in the file tiles a linalg op, and maps the loops to blocks and threads.
// Prints: ( 5, 5, 5, 5 )
func.func @main() {
  %c60 = arith.constant 60 : index
  %two = arith.constant 2.0 : f32
  %three = arith.constant 3.0 : f32
  %a = memref.alloc() : memref<64x64xf32>
  %b = memref.alloc() : memref<64x64xf32>
  %sum = memref.alloc() : memref<64x64xf32>
  linalg.fill ins(%two : f32) outs(%a : memref<64x64xf32>)
  linalg.fill ins(%three : f32) outs(%b : memref<64x64xf32>)
  linalg.add ins(%a, %b : memref<64x64xf32>, memref<64x64xf32>) outs(%sum : memref<64x64xf32>)
  %corner = vector.load %sum[%c60, %c60] : memref<64x64xf32>, vector<4xf32>
  vector.print %corner : vector<4xf32>
  return
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root : !transform.any_op {transform.readonly}) {
    %main = transform.structured.match ops{["func.func"]} in %root
        : (!transform.any_op) -> !transform.any_op
    %add = transform.structured.match ops{["linalg.add"]} in %main
        : (!transform.any_op) -> !transform.any_op
    %tile, %blocks = transform.structured.tile_using_forall %add tile_sizes [16, 16]
        (mapping = [#gpu.block<y>, #gpu.block<x>])
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %element, %threads = transform.structured.tile_using_forall %tile tile_sizes [2, 1]
        (mapping = [#gpu.thread<y>, #gpu.thread<x>])
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %launch = transform.gpu.map_forall_to_blocks %main generate_gpu_launch
        : (!transform.any_op) -> !transform.any_op
    %mapped = transform.gpu.map_nested_forall_to_threads %launch block_dims = [16, 8, 1]
        : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

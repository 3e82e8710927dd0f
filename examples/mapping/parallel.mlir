// An scf.parallel with a mapping becomes a launch. `heddle opt --gpu-map-parallel-loops` writes
// such mappings for loops that have none.
// Prints: ( 0, 7, 14, 21 )
#blocks = #gpu.loop_dim_map<processor = block_x, map = (d0) -> (d0), bound = (d0) -> (d0)>
#threads = #gpu.loop_dim_map<processor = thread_x, map = (d0) -> (d0), bound = (d0) -> (d0)>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  %table = memref.alloc() : memref<8x8xindex>
  scf.parallel (%i, %j) = (%c0, %c0) to (%c8, %c8) step (%c1, %c1) {
    %product = arith.muli %i, %j : index
    memref.store %product, %table[%i, %j] : memref<8x8xindex>
  } {mapping = [#blocks, #threads]}
  %row = vector.load %table[%c7, %c0] : memref<8x8xindex>, vector<4xindex>
  vector.print %row : vector<4xindex>
  return
}

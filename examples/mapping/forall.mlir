// An scf.forall with a mapping is a kernel as it stands, and its trip counts may be dynamic.
// Prints: ( 200, 201, 202, 203 )
func.func @number(%out : memref<?x100xindex>) {
  %c0 = arith.constant 0 : index
  %rows = memref.dim %out, %c0 : memref<?x100xindex>
  scf.forall (%row) in (%rows) {
    scf.forall (%column) in (100) {
      %number = affine.linearize_index [%row, %column] by (100) : index
      memref.store %number, %out[%row, %column] : memref<?x100xindex>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %out = memref.alloc(%c3) : memref<?x100xindex>
  call @number(%out) : (memref<?x100xindex>) -> ()
  %row = vector.load %out[%c2, %c0] : memref<?x100xindex>, vector<4xindex>
  vector.print %row : vector<4xindex>
  return
}

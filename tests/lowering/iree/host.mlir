// RUN: heddle run %s --device cpu | FileCheck %s

func.func @tensor_gather() {
  %table = arith.constant dense<[[1, 2], [3, 4], [5, 6]]> : tensor<3x2xi32>
  %rows = arith.constant dense<[2, 0]> : tensor<2xindex>
  %empty = tensor.empty() : tensor<2x3xi32>
  %gathered = scf.forall (%lane) in (4) shared_outs(%out = %empty) -> tensor<2x3xi32> {
    scf.forall.in_parallel {
      iree_gpu.coalesced_gather_dma %table[%rows] into %out lane(%lane) in_bounds [true, false]
        : tensor<3x2xi32>, tensor<2xindex>, tensor<2x3xi32>, index -> tensor<2x3xi32>
    }
  }
  %cast = iree_gpu.buffer_resource_cast %gathered : tensor<2x3xi32>
  %done = iree_gpu.value_barrier %cast : tensor<2x3xi32>
  %c0 = arith.constant 0 : index
  %pad = arith.constant -1 : i32
  %all = vector.transfer_read %done[%c0, %c0], %pad : tensor<2x3xi32>, vector<2x3xi32>
  // CHECK: ( ( 5, 6, 0 ), ( 1, 2, 0 ) )
  vector.print %all : vector<2x3xi32>
  return
}

// A[k][i, l] = i + l + k, and B is stored as [k][j, l] = j - l.
func.func @subgroup_tiles() {
  %a = tensor.generate {
  ^bb0(%k: index, %i: index, %l: index):
    %x = affine.apply affine_map<(k, i, l) -> (i + l + k)>(%k, %i, %l)
    %n = arith.index_cast %x : index to i8
    tensor.yield %n : i8
  } : tensor<2x32x8xi8>
  %b = tensor.generate {
  ^bb0(%k: index, %j: index, %l: index):
    %x = affine.apply affine_map<(j, l) -> (j - l)>(%j, %l)
    %n = arith.index_cast %x : index to i8
    tensor.yield %n : i8
  } : tensor<2x32x8xi8>
  %c = arith.constant dense<1000> : tensor<32x32xi32>
  %d = iree_codegen.inner_tiled ins(%a, %b) outs(%c) {
    indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>],
    iterator_types = [#linalg.iterator_type<reduction>], kind = #iree_gpu.mma_layout<MFMA_I32_32x32x8_I8>,
    permutations = [array<i64: 0, 1>, array<i64: 1, 0>, array<i64: 0, 1>],
    semantics = #iree_gpu.mma_semantics<distributed = false, opaque = false>
  } : tensor<2x32x8xi8>, tensor<2x32x8xi8> into tensor<32x32xi32>
  %c1 = arith.constant 1 : index
  %c30 = arith.constant 30 : index
  %sum = tensor.extract %d[%c30, %c1] : tensor<32x32xi32>
  // 1000 + the sum over l < 8 of (61 + 2l)(1 - l)
  // CHECK: -444
  vector.print %sum : i32
  return
}

func.func @main() {
  call @tensor_gather() : () -> ()
  call @subgroup_tiles() : () -> ()
  return
}

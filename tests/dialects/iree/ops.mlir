// RUN: heddle opt %s | heddle opt - | FileCheck %s
// RUN: heddle opt %s --mlir-print-op-generic | heddle opt - | FileCheck %s
// IREE 3.10 reads all of this too; test_against_iree.py holds that.

// CHECK-LABEL: func @barriers
func.func @barriers(%shared: tensor<64xf32>, %v: vector<4xf32>, %stride: index) -> tensor<64xf32> {
  // CHECK: iree_gpu.barrier_region ins(%{{.*}} : tensor<64xf32>) {
  %0 = iree_gpu.barrier_region ins(%shared : tensor<64xf32>) {
  ^bb0(%t: tensor<64xf32>):
    iree_gpu.yield %t : tensor<64xf32>
  } : tensor<64xf32>
  // CHECK: :2 = iree_gpu.value_barrier %{{.*}} : vector<4xf32>, vector<4xf32>
  %1:2 = iree_gpu.value_barrier %v, %v : vector<4xf32>, vector<4xf32>
  // CHECK: iree_gpu.buffer_resource_cast %{{.*}} cacheSwizzleStride(%{{.*}}) : tensor<64xf32>
  %2 = iree_gpu.buffer_resource_cast %0 cacheSwizzleStride(%stride) : tensor<64xf32>
  return %2 : tensor<64xf32>
}

// CHECK-LABEL: func @gather
func.func @gather(%table: tensor<99x64xf32>, %rows: vector<8xi32>, %to: tensor<8x64xf32>) -> tensor<8x64xf32> {
  %0 = scf.forall (%lane) in (64) shared_outs(%out = %to) -> tensor<8x64xf32> {
    scf.forall.in_parallel {
      // CHECK: iree_gpu.coalesced_gather_dma %{{.*}}[%{{.*}}] into %{{.*}} lane(%{{.*}}) : {{.*}}, index -> tensor<8x64xf32>
      iree_gpu.coalesced_gather_dma %table[%rows] into %out lane(%lane)
        : tensor<99x64xf32>, vector<8xi32>, tensor<8x64xf32>, index -> tensor<8x64xf32>
    }
  } {mapping = [#iree_gpu.lane_id<0>]}
  return %0 : tensor<8x64xf32>
}

// CHECK-LABEL: func @tiles
func.func @tiles(%a: tensor<6x32x8xf16>, %b: tensor<6x32x8xf16>, %c: tensor<32x32xf32>) -> tensor<32x32xf32> {
  // CHECK: iree_codegen.inner_tiled ins(%{{.*}}) outs(%{{.*}}) {indexing_maps = {{.*}} into tensor<32x32xf32>
  %0 = iree_codegen.inner_tiled ins(%a, %b) outs(%c) {
    indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>],
    iterator_types = [#linalg.iterator_type<reduction>], kind = #iree_gpu.mma_layout<MFMA_F32_32x32x8_F16>,
    permutations = [array<i64: 0, 1>, array<i64: 1, 0>, array<i64: 0, 1>],
    semantics = #iree_gpu.mma_semantics<distributed = false, opaque = false>
  } : tensor<6x32x8xf16>, tensor<6x32x8xf16> into tensor<32x32xf32>
  return %0 : tensor<32x32xf32>
}

#abi = #hal.pipeline.layout<constants = 1, bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer>], flags = Indirect>
!in = !iree_tensor_ext.dispatch.tensor<readonly:tensor<?x8xf32>>
!out = !iree_tensor_ext.dispatch.tensor<writeonly:tensor<?xf32>>

// CHECK-LABEL: hal.executable private @column
hal.executable private @column {
  hal.executable.variant public @gpu target(<"rocm", "rocm-hsaco-fb">) {
    // CHECK: hal.executable.export public @column ordinal(0) layout({{.*}}) count(%{{.*}}: !hal.device, %{{.*}}: index) -> (index, index, index) {
    // CHECK: } attributes {subgroup_size = 64 : index}
    hal.executable.export @column ordinal(0) layout(#abi) count(%device: !hal.device, %n: index) -> (index, index, index) {
      %x, %y, %z = iree_tensor_ext.dispatch.workgroup_count_from_slice(%n)
      hal.return %x, %y, %z : index, index, index
    } attributes {subgroup_size = 64 : index}
    builtin.module {
      func.func @column() {
        %word = hal.interface.constant.load layout(#abi) ordinal(0) : i32
        %count = arith.index_castui %word : i32 to index
        // CHECK: util.assume.int %{{.*}}[<umin = 1, umax = 18446744073709551615>, <udiv = 4>] : index
        %known = util.assume.int %count[<umin = 1, umax = 18446744073709551615>, <udiv = 4>] : index
        %n = iree_tensor_ext.dispatch.workload.ordinal %known, 0 : index
        // CHECK: binding(0) alignment(64) flags("ReadOnly|Indirect") : !iree_tensor_ext.dispatch.tensor<readonly:tensor<?x8xf32>>{%
        %in = hal.interface.binding.subspan layout(#abi) binding(0) alignment(64) flags("ReadOnly|Indirect") : !in{%n}
        %out = hal.interface.binding.subspan layout(#abi) binding(1) : !out{%n}
        // CHECK: offsets = [0, 3], sizes = [%{{.*}}, 1], strides = [1, 1]
        %t = iree_tensor_ext.dispatch.tensor.load %in, offsets = [0, 3], sizes = [%n, 1], strides = [1, 1] : !in{%n} -> tensor<?xf32>
        iree_tensor_ext.dispatch.tensor.store %t, %out, offsets = [0], sizes = [%n], strides = [1] : tensor<?xf32> -> !out{%n}
        return
      }
    }
  }
}

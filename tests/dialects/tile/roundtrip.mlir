// RUN: heddle opt %s --mlir-print-op-generic | heddle opt - | heddle opt - --mlir-print-local-scope | FileCheck %s

!stage = memref<32x32xf16, #gpu.address_space<workgroup>>
!ring = memref<2x32x32xf16, #gpu.address_space<workgroup>>
!half = tensor<32x32xf16>
!full = tensor<32x32xf32>
#emitter = #tile.emitter<accum_dtype = f32, chunk = 32>

gpu.module @kernels {
  // CHECK-LABEL: @memory
  gpu.func @memory(%x: memref<?x?xf16>, %i: index, %pad: f16) kernel {
    // CHECK-NEXT: tile.alloc {layout = #tile.layout<"32x32 offset[32:d0, 32:d1]">}
    %ring = tile.alloc {layout = #tile.layout<"32x32 offset[32:d0, 32:d1]">} : !ring
    // CHECK-NEXT: tile.slot %0[%arg1]
    %s = tile.slot %ring[%i] : !ring to !stage
    // CHECK-NEXT: tile.copy by warp async %arg0[%arg1, %arg1] to %1 {tile.variant = "cp_async"}
    tile.copy by warp async %x[%i, %i] to %s {tile.variant = "cp_async"} : memref<?x?xf16> to !stage
    // CHECK-NEXT: tile.commit
    tile.commit
    // CHECK-NEXT: tile.wait 2
    tile.wait 2
    // CHECK-NEXT: tile.barrier by cluster
    tile.barrier by cluster
    // CHECK-NEXT: tile.fill by thread %arg2 to %1
    tile.fill by thread %pad to %s : !stage
    // CHECK-NEXT: tile.load %arg0[%arg1, %arg1] else %arg2
    %t = tile.load %x[%i, %i] else %pad : memref<?x?xf16> to !half
    // CHECK-NEXT: tile.store %2 to %1 :
    tile.store by cta %t to %s : !half to !stage
    // CHECK-NEXT: tile.atomic_add by warpgroup %2 to %arg0[%arg1, %arg1]
    tile.atomic_add by warpgroup %t to %x[%i, %i] : !half to memref<?x?xf16>
    gpu.return
  }

  // CHECK-LABEL: @registers
  func.func @registers(%s: !stage, %t: !half, %c: !full, %bytes: tensor<32x16xi8>) {
    // CHECK-NEXT: tile.mma transposed %arg1, transposed %arg0, %arg2 {fast_accum, m_first, warps = array<i64: 2, 1>}
    %sum = tile.mma transposed %t, transposed %s, %c {fast_accum, m_first, warps = array<i64: 2, 1>} : !half, !stage -> !full
    // CHECK-NEXT: tile.iota along 1
    %iota = tile.iota along 1 : tensor<4x4xi32>
    // CHECK-NEXT: tile.reduce max %arg2 along 0
    %most = tile.reduce max %c along 0 : !full to tensor<32xf32>
    // CHECK-NEXT: tile.broadcast %2 along 1
    %wide = tile.broadcast %most along 1 : tensor<32xf32> to !full
    // CHECK-NEXT: tile.transpose %arg1
    %turned = tile.transpose %t : !half to !half
    // CHECK-NEXT: tile.convert_layout %arg1 {if_needed}
    %same = tile.convert_layout %t {if_needed} : !half to !half
    // CHECK-NEXT: tile.reshape %arg1
    %flat = tile.reshape %t : !half to tensor<1024xf16>
    // CHECK-NEXT: tile.unpack %arg3 along 1 {interleaved, zero_extend}
    %values = tile.unpack %bytes along 1 {interleaved, zero_extend} : tensor<32x16xi8> to !half
    // CHECK-NEXT: tile.to_registers %arg1
    %mine = tile.to_registers %t : !half to vector<8xf16>
    // CHECK-NEXT: tile.from_registers %8
    %again = tile.from_registers %mine : vector<8xf16> to !half
    return
  }

  // CHECK-LABEL: @warps
  func.func @warps(%s: !stage, %i: index, %t: !half, %c: tensor<16x16xf32>, %y: memref<?x?xf32>) {
    // CHECK-NEXT: tile.warp.binding #tile.emitter<accum_dtype = f32, chunk = 32> thread %arg1
    %lane, %n, %m, %group = tile.warp.binding #emitter thread %i
    // CHECK-NEXT: tile.warp.split {{.*}}> "A" %arg2
    %chunk = tile.warp.split #emitter "A" %t : !half to tensor<16x32xf16>
    // CHECK-NEXT: tile.warp.load_a {{.*}}> %arg0 step %arg1 :
    %a = tile.warp.load_a #emitter %s step %i : !stage to tensor<16x16xf16>
    // CHECK-NEXT: tile.warp.load_b {{.*}}> %arg0[%arg1, %arg1] step %arg1 group %arg1 thread %arg1
    %b = tile.warp.load_b #emitter %s[%i, %i] step %i group %i thread %i : !stage to tensor<16x16xf16>
    // CHECK-NEXT: tile.warp.mma {{.*}}, %arg3 step %arg1
    %sum = tile.warp.mma #emitter %chunk, %b, %c step %i : tensor<16x32xf16>, tensor<16x16xf16> -> tensor<16x16xf32>
    // CHECK-NEXT: tile.warp.store {{.*}}> %arg3 to %arg4 block[%arg1, %arg1] {atomic_add}
    tile.warp.store #emitter %c to %y block [%i, %i] {atomic_add} : tensor<16x16xf32> to memref<?x?xf32>
    // CHECK-NEXT: tile.warp.store_index {{.*}}> inverse %arg1, %arg1
    %owner, %slot = tile.warp.store_index #emitter inverse %i, %i
    // CHECK-NEXT: tile.warp.join {{.*}}> %arg3
    %block = tile.warp.join #emitter %c : tensor<16x16xf32> to !full
    return
  }
}

// RUN: heddle compile %s --target sm_80 --emit ptx | FileCheck %s --check-prefix=PTX --implicit-check-not=.extern
// RUN: heddle compile %s --target gfx942 --emit isa | FileCheck %s --check-prefix=ISA --implicit-check-not=__ock
// RUN: not heddle compile %s --target gfx942 --emit ptx 2>&1 | FileCheck %s --check-prefix=WRONG
// RUN: heddle opt %s --gpu-lower-to-rocdl-pipeline=chip=gfx90a | FileCheck %s --check-prefix=ROCDL
// RUN: heddle opt %s --gpu-lower-to-nvvm-pipeline="cubin-format=isa cubin-chip=sm_80 cubin-features=+ptx80" \
// RUN:   | FileCheck %s --check-prefix=NVVM

// PTX: .target sm_80
// PTX: .entry scale(
// PTX: .maxntid 128, 1, 1
// PTX: ld.global.v{{4.b32|2.b64}}
// PTX: ex2.approx.ftz.f32
// PTX: st.global.v{{4.b32|2.b64}}
// PTX: .entry second_scale(
// PTX: wmma.mma.sync.aligned.row.row.m16n16k16.f32.f32

// ISA: global_load_dwordx4
// ISA: v_exp_f32
// ISA: v_mfma_f32_16x16x16_f16
// ISA: .max_flat_workgroup_size: 128
// ISA: .max_flat_workgroup_size: 1024

// WRONG: target gfx942 compiles to tiles, threads, llvm, isa, hsaco, but not to ptx

// ROCDL: gpu.binary @first {{.*}}#rocdl.target<{{.*}}gfx90a{{.*}}\7FELF
// ROCDL: llvm.func @main
// ROCDL: llvm.call @mgpuMemAlloc

// NVVM: gpu.binary @first {{.*}}#nvvm.target

module attributes {gpu.container_module} {
  gpu.module @first {
    gpu.func @scale(%data : memref<?xf32>) kernel
        attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c4 = arith.constant 4 : index
      %id = gpu.global_id x
      %at = arith.muli %id, %c4 : index
      %x = vector.load %data[%at] {alignment = 16} : memref<?xf32>, vector<4xf32>
      %y = math.exp2 %x fastmath<afn> : vector<4xf32>
      vector.store %y, %data[%at] {alignment = 16} : memref<?xf32>, vector<4xf32>
      gpu.return
    }
  }

  gpu.module @second {
    gpu.func @scale(%in : memref<16x16xf16>, %out : memref<16x16xf32>) kernel {
      %c0 = arith.constant 0 : index
      %zero = arith.constant 0.0 : f32
      %a = gpu.subgroup_mma_load_matrix %in[%c0, %c0] {leadDimension = 16 : index}
          : memref<16x16xf16> -> !gpu.mma_matrix<16x16xf16, "AOp">
      %b = gpu.subgroup_mma_load_matrix %in[%c0, %c0] {leadDimension = 16 : index}
          : memref<16x16xf16> -> !gpu.mma_matrix<16x16xf16, "BOp">
      %c = gpu.subgroup_mma_constant_matrix %zero : !gpu.mma_matrix<16x16xf32, "COp">
      %d = gpu.subgroup_mma_compute %a, %b, %c
          : !gpu.mma_matrix<16x16xf16, "AOp">, !gpu.mma_matrix<16x16xf16, "BOp">
          -> !gpu.mma_matrix<16x16xf32, "COp">
      gpu.subgroup_mma_store_matrix %d, %out[%c0, %c0] {leadDimension = 16 : index}
          : !gpu.mma_matrix<16x16xf32, "COp">, memref<16x16xf32>
      gpu.return
    }
  }

  func.func @main(%n : index) {
    %c1 = arith.constant 1 : index
    %c128 = arith.constant 128 : index
    %data = gpu.alloc (%n) : memref<?xf32>
    gpu.launch_func @first::@scale blocks in (%c1, %c1, %c1) threads in (%c128, %c1, %c1)
        args(%data : memref<?xf32>)
    return
  }
}

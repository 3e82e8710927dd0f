// RUN: heddle opt %s --split-input-file --verify-diagnostics --gpu-map-forall \
// RUN:   --gpu-check-launches=target=sm_80 --gpu-sink-into-launches --gpu-expand-ops=target=sm_80

func.func @threads_without_blocks() {
  // expected-error @below {{a loop over threads has to be inside a gpu.launch}}
  scf.forall (%i) in (4) {
  } {mapping = [#gpu.thread<x>]}
  return
}

// -----

func.func @tensor_from_the_host(%c1 : index,
    // expected-note @below {{defined here}}
    %tile : tensor<4xf32>) {
  // expected-error @below {{a kernel cannot take a 'tensor<4xf32>' from host code}}
  gpu.launch blocks(%x, %y, %z) in (%a = %c1, %b = %c1, %c = %c1)
             threads(%i, %j, %k) in (%d = %c1, %e = %c1, %f = %c1) {
    %twice = arith.addf %tile, %tile : tensor<4xf32>
    gpu.terminator
  }
  return
}

// -----

func.func @too_many_threads(%n : index) {
  %c64 = arith.constant 64 : index
  // expected-error @below {{1024}}
  gpu.launch blocks(%x, %y, %z) in (%a = %n, %b = %n, %c = %n)
             threads(%i, %j, %k) in (%d = %c64, %e = %c64, %f = %n) {
    gpu.terminator
  }
  return
}

// -----

gpu.module @other_hardware {
  gpu.func @kernel() kernel {
    // expected-error @below {{target sm_80 cannot express 'amdgpu.lds_barrier': the op is AMD's}}
    amdgpu.lds_barrier
    // expected-error @below {{it has no wgmma}}
    nvvm.wgmma.fence.aligned
    // expected-error @below {{target sm_80 cannot express 'gpu.barrier': it has no clusters}}
    gpu.barrier scope <cluster>
    gpu.return
  }
}

// -----

gpu.module @constant_memory {
  gpu.func @kernel(%x : f32, %table : memref<f32, #gpu.address_space<constant>>) kernel {
    // expected-error @below {{a kernel cannot write to constant memory}}
    memref.store %x, %table[] : memref<f32, #gpu.address_space<constant>>
    gpu.return
  }
}

// -----

gpu.module @wide_rotation {
  gpu.func @kernel(%x : f32) kernel {
    // expected-error @below {{spans 64 lanes, but a subgroup of target sm_80 has 32}}
    %y, %valid = gpu.rotate %x, 1, 64 : f32
    gpu.return
  }
}

// -----

gpu.module @wrong_conversion {
  gpu.func @kernel(%x : f32) kernel {
    // expected-error @below {{'%d' cannot print an argument of type 'f32'}}
    gpu.printf "%d", %x : f32
    gpu.return
  }
}

// -----

gpu.module @string_conversion {
  gpu.func @kernel(%x : i64) kernel {
    // expected-error @below {{a kernel cannot print with '%s'}}
    gpu.printf "%s", %x : i64
    gpu.return
  }
}

// -----

gpu.module @endless_width {
  gpu.func @kernel(%x : i32) kernel {
    // expected-error @below {{a kernel cannot print with '%99999'}}
    gpu.printf "%9999999999d", %x : i32
    gpu.return
  }
}

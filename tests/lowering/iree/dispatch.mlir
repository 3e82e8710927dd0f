// RUN: heddle opt %s --lower-iree-ops --canonicalize | FileCheck %s

#abi = #hal.pipeline.layout<constants = 1, bindings = [#hal.pipeline.binding<storage_buffer, ReadOnly>, #hal.pipeline.binding<storage_buffer>]>
!in = !iree_tensor_ext.dispatch.tensor<readonly:tensor<?x8xf32>>
!bound = memref<?xf32, strided<[1], offset: 16>, #hal.descriptor_type<storage_buffer>>
!fat = memref<?xf32, #amdgpu.address_space<fat_raw_buffer>>

// The second binding is used from an offset, so it arrives as bytes.
// CHECK-NOT: hal.
// CHECK: func.func @column(%[[IN:.*]]: memref<?x8xf32>, %[[OUT:.*]]: memref<?xi8>, %[[WORD:.*]]: i32)
// CHECK-DAG: %[[N:.*]] = arith.index_castui %[[WORD]]
// CHECK-DAG: %[[VIEW:.*]] = memref.view %[[OUT]][%c64][%[[N]]] : memref<?xi8> to memref<?xf32>
// CHECK-DAG: %[[ALL:.*]] = bufferization.to_tensor %[[IN]]
// CHECK: %[[COLUMN:.*]] = tensor.extract_slice %[[ALL]][0, 3] [%[[N]], 1] [1, 1]
// CHECK: materialize_in_destination %[[COLUMN]] in restrict writable %[[VIEW]]
hal.executable @column {
  hal.executable.variant @gpu target(<"rocm", "rocm-hsaco-fb">) {
    hal.executable.export @column layout(#abi)
    builtin.module {
      func.func @column() {
        %c64 = arith.constant 64 : index
        %n = hal.interface.constant.load layout(#abi) ordinal(0) : index
        %in = hal.interface.binding.subspan layout(#abi) binding(0) : !in{%n}
        %out = hal.interface.binding.subspan layout(#abi) binding(1) offset(%c64) : !bound{%n}
        %fat = amdgpu.fat_raw_buffer_cast %out resetOffset : !bound to !fat
        %t = iree_tensor_ext.dispatch.tensor.load %in, offsets = [0, 3], sizes = [%n, 1], strides = [1, 1] : !in{%n} -> tensor<?xf32>
        iree_codegen.store_to_buffer %t, %fat : tensor<?xf32> into !fat
        return
      }
    }
  }
}

// A 3x3 convolution with a stride of 2, and no config. It becomes an implicit GEMM: a matrix product
// whose left operand is a strided view of the image, on the target's matrix instructions.
// `heddle opt --tensor-choose-configs=target=gfx942` shows the config that Heddle picks.
!image = memref<2x17x45x16xf16>
!filter = memref<3x3x16x40xf16>
!output = memref<2x8x22x40xf32>

func.func @conv(%image: !image, %filter: !filter, %output: !output) {
  %zero = arith.constant 0.0 : f32
  linalg.fill ins(%zero : f32) outs(%output : !output)
  linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>}
      ins(%image, %filter : !image, !filter) outs(%output : !output)
  return
}

// The same ops, but kept on the host, where they are plain loops.
func.func @conv_reference(%image: !image, %filter: !filter) -> !output
    attributes {heddle.run_on = "host"} {
  %zero = arith.constant 0.0 : f32
  %output = memref.alloc() : !output
  linalg.fill ins(%zero : f32) outs(%output : !output)
  linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>}
      ins(%image, %filter : !image, !filter) outs(%output : !output)
  return %output : !output
}

// Scattered whole numbers from -8 to 8. Sums of their products are exact in any order.
func.func private @scatter(%array: memref<?xf16>) {
  %c0 = arith.constant 0 : index
  %length = memref.dim %array, %c0 : memref<?xf16>
  affine.for %i = 0 to %length {
    %n = affine.apply affine_map<(i) -> (i * 7919 mod 1009 mod 17 - 8)>(%i)
    %integer = arith.index_cast %n : index to i32
    %value = arith.sitofp %integer : i32 to f16
    memref.store %value, %array[%i] : memref<?xf16>
  }
  return
}

func.func @main() {
  %image = memref.alloc() : !image
  %filter = memref.alloc() : !filter
  %output = memref.alloc() : !output
  %flat_image = memref.collapse_shape %image [[0, 1, 2, 3]] : !image into memref<24480xf16>
  %flat_filter = memref.collapse_shape %filter [[0, 1, 2, 3]] : !filter into memref<5760xf16>
  %pixels = memref.cast %flat_image : memref<24480xf16> to memref<?xf16>
  %weights = memref.cast %flat_filter : memref<5760xf16> to memref<?xf16>
  func.call @scatter(%pixels) : (memref<?xf16>) -> ()
  func.call @scatter(%weights) : (memref<?xf16>) -> ()

  func.call @conv(%image, %filter, %output) : (!image, !filter, !output) -> ()
  %expected = func.call @conv_reference(%image, %filter) : (!image, !filter) -> !output
  %flat_output = memref.collapse_shape %output [[0, 1, 2, 3]] : !output into memref<14080xf32>
  %flat_expected = memref.collapse_shape %expected [[0, 1, 2, 3]] : !output into memref<14080xf32>
  affine.for %i = 0 to 14080 {
    %got = memref.load %flat_output[%i] : memref<14080xf32>
    %want = memref.load %flat_expected[%i] : memref<14080xf32>
    %same = arith.cmpf oeq, %got, %want : f32
    cf.assert %same, "conv differs from conv_reference"
  }
  vector.print str "conv matches its reference\n"
  return
}

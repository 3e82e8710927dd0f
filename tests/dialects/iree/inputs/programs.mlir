// What iree-compile is asked to dump dispatches for.

func.func @matmul(%a: tensor<512x256xf16>, %b: tensor<256x1024xf16>) -> tensor<512x1024xf32> {
  %z = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<512x1024xf32>
  %i = linalg.fill ins(%z : f32) outs(%e : tensor<512x1024xf32>) -> tensor<512x1024xf32>
  %c = linalg.matmul ins(%a, %b : tensor<512x256xf16>, tensor<256x1024xf16>) outs(%i : tensor<512x1024xf32>) -> tensor<512x1024xf32>
  return %c : tensor<512x1024xf32>
}

func.func @dynamic_rows(%a: tensor<?x256xf16>, %b: tensor<256x1000xf16>, %i: tensor<?x1000xf32>) -> tensor<?x1000xf32> {
  %c = linalg.matmul ins(%a, %b : tensor<?x256xf16>, tensor<256x1000xf16>) outs(%i : tensor<?x1000xf32>) -> tensor<?x1000xf32>
  return %c : tensor<?x1000xf32>
}

func.func @conv(%a: tensor<2x34x34x128xf16>, %b: tensor<3x3x128x64xf16>) -> tensor<2x32x32x64xf32> {
  %z = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<2x32x32x64xf32>
  %i = linalg.fill ins(%z : f32) outs(%e : tensor<2x32x32x64xf32>) -> tensor<2x32x32x64xf32>
  %c = linalg.conv_2d_nhwc_hwcf ins(%a, %b : tensor<2x34x34x128xf16>, tensor<3x3x128x64xf16>) outs(%i : tensor<2x32x32x64xf32>) -> tensor<2x32x32x64xf32>
  return %c : tensor<2x32x32x64xf32>
}

func.func @channels_first(%a: tensor<2x48x35x35xf16>, %b: tensor<70x48x3x3xf16>) -> tensor<2x70x33x33xf32> {
  %z = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<2x70x33x33xf32>
  %i = linalg.fill ins(%z : f32) outs(%e : tensor<2x70x33x33xf32>) -> tensor<2x70x33x33xf32>
  %c = linalg.conv_2d_nchw_fchw ins(%a, %b : tensor<2x48x35x35xf16>, tensor<70x48x3x3xf16>) outs(%i : tensor<2x70x33x33xf32>) -> tensor<2x70x33x33xf32>
  return %c : tensor<2x70x33x33xf32>
}

func.func @matvec(%a: tensor<4096x4096xf16>, %b: tensor<4096xf16>) -> tensor<4096xf32> {
  %z = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<4096xf32>
  %i = linalg.fill ins(%z : f32) outs(%e : tensor<4096xf32>) -> tensor<4096xf32>
  %c = linalg.matvec ins(%a, %b : tensor<4096x4096xf16>, tensor<4096xf16>) outs(%i : tensor<4096xf32>) -> tensor<4096xf32>
  return %c : tensor<4096xf32>
}

func.func @softmax(%a: tensor<100x1000xf32>) -> tensor<100x1000xf32> {
  %e = tensor.empty() : tensor<100x1000xf32>
  %c = linalg.softmax dimension(1) ins(%a : tensor<100x1000xf32>) outs(%e : tensor<100x1000xf32>) -> tensor<100x1000xf32>
  return %c : tensor<100x1000xf32>
}

func.func @unaligned_batch(%a: tensor<7x577x333xi8>, %b: tensor<7x333x577xi8>) -> tensor<7x577x577xi32> {
  %z = arith.constant 0 : i32
  %e = tensor.empty() : tensor<7x577x577xi32>
  %i = linalg.fill ins(%z : i32) outs(%e : tensor<7x577x577xi32>) -> tensor<7x577x577xi32>
  %c = linalg.batch_matmul ins(%a, %b : tensor<7x577x333xi8>, tensor<7x333x577xi8>) outs(%i : tensor<7x577x577xi32>) -> tensor<7x577x577xi32>
  return %c : tensor<7x577x577xi32>
}

func.func @attention(%q: tensor<4x1024x64xf16>, %k: tensor<4x1024x64xf16>, %v: tensor<4x1024x64xf16>) -> tensor<4x1024x64xf16> {
  %s = arith.constant 0.125 : f16
  %e = tensor.empty() : tensor<4x1024x64xf16>
  %o = iree_linalg_ext.attention {indexing_maps = [affine_map<(b,m,k1,k2,n)->(b,m,k1)>, affine_map<(b,m,k1,k2,n)->(b,k2,k1)>, affine_map<(b,m,k1,k2,n)->(b,k2,n)>, affine_map<(b,m,k1,k2,n)->()>, affine_map<(b,m,k1,k2,n)->(b,m,n)>]} ins(%q, %k, %v, %s : tensor<4x1024x64xf16>, tensor<4x1024x64xf16>, tensor<4x1024x64xf16>, f16) outs(%e : tensor<4x1024x64xf16>) {
  ^bb0(%x: f32):
    iree_linalg_ext.yield %x : f32
  } -> tensor<4x1024x64xf16>
  return %o : tensor<4x1024x64xf16>
}

// The kernels of kernels.mlir, line for line. All matrices are n by n.

kernel void matmul(global const float *a, global const float *b, global float *out, int n) {
  local float tileA[16][16], tileB[16][16];
  int x = get_local_id(0), y = get_local_id(1);
  int column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    tileA[y][x] = a[row * n + start + x];
    tileB[y][x] = b[(start + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; ++k)
      sum += tileA[y][k] * tileB[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[row * n + column] = sum;
}

kernel void reduction(global const float *a, global const float *b, global float *out, int n) {
  local float sums[256];
  int x = get_local_id(0), row = get_global_id(1);
  sums[x] = a[row * n + get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int stride = 128; stride > 0; stride >>= 1) {
    if (x < stride)
      sums[x] += sums[x + stride];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (x == 0)
    out[row * n + get_group_id(0)] = sums[0];
}

kernel void transpose(global const float *a, global const float *b, global float *out, int n) {
  local float tile[16][17];
  int x = get_local_id(0), y = get_local_id(1);
  int left = get_group_id(0) * 16, top = get_group_id(1) * 16;
  tile[y][x] = a[(top + y) * n + left + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[(left + y) * n + top + x] = tile[x][y];
}

kernel void stencil(global const float *a, global const float *b, global float *out, int n) {
  int column = get_global_id(0), row = get_global_id(1);
  if (column > 0 && column < n - 1 && row > 0 && row < n - 1) {
    int at = row * n + column;
    out[at] = a[at - n] + a[at + n] + a[at - 1] + a[at + 1] - 4 * a[at];
  }
}

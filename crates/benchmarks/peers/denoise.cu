// The bilateral filter of the `denoise` example by hand, on a band of rows. Each block of 32×8 threads first
// converts its tile, with the halo, to floats in shared memory.
//
// `in` holds `in_rows` rows, of which the first `above` are halo; `out` receives `rows` rows.
extern "C" __global__ void __launch_bounds__(256)
bilateral(const uchar4 *__restrict__ in, uchar4 *__restrict__ out, int width, int in_rows, int above, int rows,
          float distance_falloff, float colour_falloff) {
    __shared__ float4 tile[14][38];
    int left = blockIdx.x * 32, top = blockIdx.y * 8;
    for (int k = threadIdx.y * 32 + threadIdx.x; k < 14 * 38; k += 256) {
        int x = min(max(left + k % 38 - 3, 0), width - 1), y = min(max(top + above + k / 38 - 3, 0), in_rows - 1);
        uchar4 pixel = in[y * width + x];
        tile[k / 38][k % 38] = make_float4(pixel.x, pixel.y, pixel.z, pixel.w);
    }
    __syncthreads();
    int x = left + threadIdx.x, y = top + threadIdx.y;
    if (x >= width || y >= rows) return;

    float4 own = tile[threadIdx.y + 3][threadIdx.x + 3];
    float red = 0.0f, green = 0.0f, blue = 0.0f, total = 0.0f;
#pragma unroll
    for (int dy = -3; dy <= 3; dy++) {
#pragma unroll
        for (int dx = -3; dx <= 3; dx++) {
            float4 other = tile[(int)threadIdx.y + 3 + dy][(int)threadIdx.x + 3 + dx];
            float dr = other.x - own.x, dg = other.y - own.y, db = other.z - own.z;
            float unlike = (dx * dx + dy * dy) * distance_falloff + (dr * dr + dg * dg + db * db) * colour_falloff;
            float weight = expf(-unlike) * other.w;
            red += weight * dr, green += weight * dg, blue += weight * db, total += weight;
        }
    }
    out[y * width + x] = own.w == 0.0f ? make_uchar4(own.x, own.y, own.z, 0)
                                       : make_uchar4(own.x + red / total + 0.5f, own.y + green / total + 0.5f,
                                                     own.z + blue / total + 0.5f, own.w);
}

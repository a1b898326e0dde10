// CUDA kernels with one fault each, beside their fixes.    Usage: tiles [REPEATS = 1]
//
// Each pair's kernels are named NAME and NAME_fixed. The model's constants were chosen without
// those that are left out. It prints their median times, and needs compute capability 8.0.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

#include <algorithm>

#include "../sample.cuh"

using namespace nvcuda;

constexpr int kSide = 4096, kDepth = 32, kPitch = kDepth + 8;
constexpr int kRows = 4096, kWidth = 16384;

// c = a times b's transpose. Each of Down x Across warps makes Tall x Wide tiles of 16 x 16.
template <int Down, int Across, int Tall, int Wide, bool Pipelined>
__device__ void product(const half* a, const half* b, float* c) {
  constexpr int kM = 16 * Down * Tall, kN = 16 * Across * Wide, kThreads = 32 * Down * Across;
  __shared__ __align__(32) half tiles[1 + Pipelined][kM + kN][kPitch];
  const int down = threadIdx.x / 32 / Across * Tall, across = threadIdx.x / 32 % Across * Wide;
  const auto fetch = [&](int start, int stage) {
#pragma unroll
    for (int n = 0; n < (kM + kN) * 4 / kThreads; ++n) {
      const int i = n * kThreads + threadIdx.x, row = i / 4, column = i % 4 * 8;
      const half* from =
          row < kM ? a + (blockIdx.y * kM + row) * kSide : b + (blockIdx.x * kN + row - kM) * kSide;
      half* to = &tiles[stage][row][column];
      if (Pipelined) {
        __pipeline_memcpy_async(to, from + start + column, sizeof(uint4));
      } else {
        *reinterpret_cast<uint4*>(to) = *reinterpret_cast<const uint4*>(from + start + column);
      }
    }
    if (Pipelined) __pipeline_commit();
  };
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[Tall][Wide];
  for (auto& row : sums) {
    for (auto& sum : row) wmma::fill_fragment(sum, 0);
  }
  if (Pipelined) fetch(0, 0);
#pragma unroll 1
  for (int start = 0, stage = 0; start < kSide; start += kDepth, stage ^= Pipelined) {
    if (Pipelined) __pipeline_wait_prior(0);
    __syncthreads();
    if (!Pipelined) fetch(start, 0), __syncthreads();
    if (Pipelined && start + kDepth < kSide) fetch(start + kDepth, stage ^ 1);
#pragma unroll
    for (int k = 0; k < kDepth; k += 16) {
      wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
      wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> right[Wide];
#pragma unroll
      for (int j = 0; j < Wide; ++j) {
        wmma::load_matrix_sync(right[j], &tiles[stage][kM + 16 * (across + j)][k], kPitch);
      }
#pragma unroll
      for (int i = 0; i < Tall; ++i) {
        wmma::load_matrix_sync(left, &tiles[stage][16 * (down + i)][k], kPitch);
#pragma unroll
        for (int j = 0; j < Wide; ++j) wmma::mma_sync(sums[i][j], left, right[j], sums[i][j]);
      }
    }
  }
  c += (blockIdx.y * kM + 16 * down) * kSide + blockIdx.x * kN + 16 * across;
#pragma unroll
  for (int i = 0; i < Tall * Wide; ++i) {
    float* to = c + i / Wide * 16 * kSide + i % Wide * 16;
    wmma::store_matrix_sync(to, sums[i / Wide][i % Wide], kSide, wmma::mem_row_major);
  }
}

#define PRODUCT(name, ...) \
  __global__ void name(const half* a, const half* b, float* c) { product<__VA_ARGS__>(a, b, c); }
PRODUCT(wmma_32, 2, 2, 1, 1, true)
PRODUCT(wmma_32_fixed, 2, 4, 4, 2, true)
PRODUCT(wmma_1, 2, 2, 4, 4, false)
PRODUCT(wmma_1_fixed, 2, 2, 4, 4, true)

// Every thread gets the block's sum.
__device__ float block_sum(float x) {
  __shared__ float sums[32];
  for (int lanes = 16; lanes > 0; lanes /= 2) x += __shfl_xor_sync(~0u, x, lanes);
  __syncthreads();
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = x;
  __syncthreads();
  x = threadIdx.x % 32 < blockDim.x / 32 ? sums[threadIdx.x % 32] : 0;
  for (int lanes = 16; lanes > 0; lanes /= 2) x += __shfl_xor_sync(~0u, x, lanes);
  return x;
}

__device__ float4 scaled(float4 v, float shift, float scale) {
  return {(v.x - shift) * scale, (v.y - shift) * scale, (v.z - shift) * scale,
          (v.w - shift) * scale};
}
__device__ float sum_of(float4 v) { return v.x + v.y + v.z + v.w; }
__device__ float squares_of(float4 v) { return v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w; }

__global__ void layer_norm_thrice(const float4* x, float4* y) {
  x += blockIdx.x * kWidth / 4, y += blockIdx.x * kWidth / 4;
  float sum = 0, squares = 0;
  for (int i = threadIdx.x; i < kWidth / 4; i += blockDim.x) sum += sum_of(x[i]);
  const float mean = block_sum(sum) / kWidth;
  for (int i = threadIdx.x; i < kWidth / 4; i += blockDim.x) {
    squares += squares_of(scaled(x[i], mean, 1));
  }
  const float scale = rsqrtf(block_sum(squares) / kWidth + 1e-5f);
  for (int i = threadIdx.x; i < kWidth / 4; i += blockDim.x) y[i] = scaled(x[i], mean, scale);
}

// For blocks of 512 threads.
__global__ void layer_norm_thrice_fixed(const float4* x, float4* y) {
  constexpr int kEach = kWidth / 4 / 512;
  const int first = blockIdx.x * kWidth / 4 + threadIdx.x;
  float4 own[kEach];
  float sum = 0, squares = 0;
  for (int i = 0; i < kEach; ++i) sum += sum_of(own[i] = x[first + i * 512]);
  const float mean = block_sum(sum) / kWidth;
  for (const float4 v : own) squares += squares_of(scaled(v, mean, 1));
  const float scale = rsqrtf(block_sum(squares) / kWidth + 1e-5f);
  for (int i = 0; i < kEach; ++i) y[first + i * 512] = scaled(own[i], mean, scale);
}

// The sums of each row's first four powers. blockIdx.y chooses `Powers` of them.
template <int Powers>
__device__ void moments(const float4* x, float* out) {
  float sums[Powers] = {};
  for (int i = threadIdx.x; i < kWidth / 4; i += blockDim.x) {
    const float4 v = x[blockIdx.x * kWidth / 4 + i];
    float4 p = v;
    for (int n = 0; n < blockIdx.y; ++n) p = {p.x * v.x, p.y * v.y, p.z * v.z, p.w * v.w};
    for (float& sum : sums) sum += sum_of(p), p = {p.x * v.x, p.y * v.y, p.z * v.z, p.w * v.w};
  }
  for (int n = 0; n < Powers; ++n) {
    const float total = block_sum(sums[n]);
    if (threadIdx.x == 0) out[4 * blockIdx.x + blockIdx.y + n] = total;
  }
}
__global__ void moments_apart(const float4* x, float* out) { moments<1>(x, out); }
__global__ void moments_apart_fixed(const float4* x, float* out) { moments<4>(x, out); }

template <typename Launch>
float median_us(int repeats, void* cleared, Launch launch) {
  cudaEvent_t start, stop;
  cudaEventCreate(&start), cudaEventCreate(&stop);
  std::vector<float> times(repeats);
  for (float& ms : times) {
    // The card is still clearing while the host queues the rest, so no launch cost is timed.
    cudaMemsetAsync(cleared, 0, kRows * kWidth * sizeof(float));
    cudaEventRecord(start);
    launch();
    cudaEventRecord(stop);
    sample::check(cudaGetLastError(), "launch");
    sample::check(cudaEventSynchronize(stop), "kernel");
    cudaEventElapsedTime(&ms, start, stop);
  }
  cudaEventDestroy(start), cudaEventDestroy(stop);
  std::sort(times.begin(), times.end());
  return 1e3f * times[repeats / 2];
}

int main(int argc, char** argv) {
  const sample::Buffer first(kRows * kWidth), second(kRows * kWidth), small(4 * kRows);
  const sample::Buffer left(kSide * kSide / 2), right(kSide * kSide / 2), result(kSide * kSide);
  const auto *a = reinterpret_cast<half*>(left.data()), *b = reinterpret_cast<half*>(right.data());
  auto *x = reinterpret_cast<float4*>(first.data()), *y = reinterpret_cast<float4*>(second.data());
  float *c = result.data(), *sums = small.data();
  const int repeats = sample::argument(argc, argv, 1, 1);
  const auto pair = [&](const char* name, const char* cause, bool left_out, auto slow, auto fast) {
    const float faulty = median_us(repeats, y, slow), fixed = median_us(repeats, y, fast);
    std::printf("%s,%s,0,%d,%.2f,%.2f\n", name, cause, left_out, faulty, fixed);
  };
  const dim3 fine(kSide / 32, kSide / 32), coarse(kSide / 128, kSide / 128);
  std::puts("kernel,cause,harmless,left_out,faulty_us,fixed_us");
  pair(
      "wmma_32", "small-tiles", true, [&] { wmma_32<<<fine, 128>>>(a, b, c); },
      [&] { wmma_32_fixed<<<coarse, 256>>>(a, b, c); });
  pair(
      "wmma_1", "no-pipelining", false, [&] { wmma_1<<<coarse, 128>>>(a, b, c); },
      [&] { wmma_1_fixed<<<coarse, 128>>>(a, b, c); });
  pair(
      "layer_norm_thrice", "repeated-reads", false,
      [&] { layer_norm_thrice<<<kRows, 256>>>(x, y); },
      [&] { layer_norm_thrice_fixed<<<kRows, 512>>>(x, y); });
  pair(
      "moments_apart", "repeated-reads", true,
      [&] { moments_apart<<<dim3(kRows, 4), 256>>>(x, sums); },
      [&] { moments_apart_fixed<<<kRows, 256>>>(x, sums); });
}

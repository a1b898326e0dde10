// On paper, each launch of `fill` writes 4 GiB to DRAM, `scan` reads them, and `copy` does both.
// That is 70 times an H200's L2 cache.
#include <cstddef>

constexpr size_t kBytes = size_t{4} << 30;
constexpr int kBlock = 256, kBlocks = kBytes / sizeof(float4) / kBlock, kRounds = 4;

__device__ size_t own() { return size_t{blockIdx.x} * kBlock + threadIdx.x; }

__global__ void fill(float4* to) { to[own()] = make_float4(threadIdx.x, blockIdx.x, 1, 2); }

__global__ void scan(const float4* from, float4* never) {
  const float4 value = from[own()];
  if (value.x + value.y + value.z + value.w < 0) *never = value;
}

__global__ void copy(const float4* from, float4* to) { to[own()] = from[own()]; }

int main() {
  float4 *first, *second;
  if (cudaMalloc(&first, kBytes) || cudaMalloc(&second, kBytes)) return 1;
  for (int round = 0; round < kRounds; ++round) {
    fill<<<kBlocks, kBlock>>>(first);
    scan<<<kBlocks, kBlock>>>(first, second);
    copy<<<kBlocks, kBlock>>>(first, second);
  }
  return cudaDeviceSynchronize();
}

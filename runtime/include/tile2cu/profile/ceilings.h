// Measures how fast the present device moves bytes and computes, with kernels that do nothing else.
#pragma once

#include <tile2cu/profile/timing.h>

#include <map>

namespace tile2cu::runtime::profile {

#ifdef TILE2CU_ON_CPU

inline Ceilings ceilings_for(const Work& /*work*/, cudaStream_t /*stream*/) { return {}; }

#else

constexpr unsigned kComputeThreads = 256;

// Bits that are below 2 as any floating type. Zeros would draw less power, and let the clock run higher.
static __device__ unsigned noise(unsigned seed) {
  seed = (seed + 1) * 0x9E3779B9;
  return (seed ^ seed >> 15) * 0x85EBCA6B & 0xBFFFBFFF;
}

static __global__ void fill_with_noise(uint4* data) {
  const unsigned index = blockIdx.x * kStreamThreads + threadIdx.x;
  data[index] = {noise(4 * index), noise(4 * index + 1), noise(4 * index + 2), noise(4 * index + 3)};
}

static __global__ void copy_all(const uint4* from, uint4* to) {
  const unsigned index = blockIdx.x * kStreamThreads + threadIdx.x;
  to[index] = from[index];
}

// Each of the computing kernels leaves the operations of one block in out[0], and keeps its sums alive with out[1].
template <class T, int Size>
__device__ void finish_sums(const T (&sums)[Size], double operations, double* out) {
  T total = 0;
  for (const T sum : sums) total += sum;
  if (total == T(12345)) out[1] = total;
  if (threadIdx.x == 0 && blockIdx.x == 0) out[0] = operations;
}

template <class T>
static __global__ void multiply_add(int steps, double* out) {
  constexpr int kChains = 8, kUnrolled = 32;
  const T factor = T(-0.999) + T(1e-9) * T(steps);
  T sums[kChains];
  for (int i = 0; i < kChains; ++i) sums[i] = T(threadIdx.x * kChains + i);
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
#pragma unroll
    for (int i = 0; i < kUnrolled * kChains; ++i) sums[i % kChains] = sums[i % kChains] * factor + T(0.25);
  }
  finish_sums(sums, 2.0 * kChains * kUnrolled * steps * kComputeThreads, out);
}

// An instruction multiplies and adds as many elements of `Bits` as one operand holds.
template <int Bits>
static __global__ void multiply_add_integers(int steps, double* out) {
  constexpr int kChains = 8, kUnrolled = 32;
  const unsigned factor = noise(steps + threadIdx.x);
  unsigned sums[kChains];
  for (int i = 0; i < kChains; ++i) sums[i] = noise(threadIdx.x * kChains + i);
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
#pragma unroll
    for (int i = 0; i < kUnrolled * kChains; ++i) {
      // Each takes another chain's sum as a factor, so that no two steps can be merged.
      unsigned& sum = sums[i % kChains];
      const unsigned other = sums[(i + 1) % kChains];
      sum = Bits == 8 ? __dp4a(other, factor, sum) : Bits == 16 ? __dp2a_lo(other, factor, sum) : other * sum + factor;
    }
  }
  finish_sums(sums, 2.0 * (32 / Bits) * kChains * kUnrolled * steps * kComputeThreads, out);
}

// With the instruction that generated code has on this target. Each takes `Depth` elements of k.
template <class Operand, class Sum, int Depth>
static __global__ void __launch_bounds__(kComputeThreads, 2) multiply_matrices(int steps, double* out) {
  constexpr int kColumns = 128;
  uint32_t left[4];
  for (unsigned i = 0; i < 4; ++i) left[i] = noise(threadIdx.x * 4 + i);
  Sum sums[kColumns / 2] = {};
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  __shared__ SharedTile<uint32_t, kColumns, 32, 128> right;
  for (unsigned i = threadIdx.x; i < kColumns * 32; i += kComputeThreads) right(i / 32, i % 32) = noise(i);
  fence_async_proxy();
  __syncthreads();
  pin(sums);
  pin(left);
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    wgmma_fence();
#pragma unroll
    for (int part = 0; part < 4; ++part) wgmma<kColumns, Operand>(sums, left, right.k_major(0, part * 8));
    wgmma_commit();
    wgmma_wait<1>();
  }
  wgmma_wait<0>();
  pin(sums);
#else
  const uint32_t right[2] = {noise(~threadIdx.x), noise(threadIdx.x << 8)};
#pragma unroll 1
  for (int step = 0; step < 4 * steps; ++step) {
#pragma unroll
    for (int i = 0; i < kColumns / 2; i += 4) mma_sync<Operand>(sums + i, left, right);
  }
#endif
  finish_sums(sums, 2.0 * 16 * kColumns * Depth * 4 * steps * (kComputeThreads / 32), out);
}

static __global__ void __launch_bounds__(kComputeThreads, 2) multiply_doubles(int steps, double* out) {
  constexpr int kSums = 32;
  double factors[6], sums[kSums] = {};
  for (unsigned i = 0; i < 6; ++i) factors[i] = __hiloint2double(noise(threadIdx.x * 6 + i), noise(~threadIdx.x + i));
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
#pragma unroll
    for (int i = 0; i < kSums; i += 4) {
#if __CUDA_ARCH__ >= 900
      mma_m16n8k8(sums + i, factors, factors + 4);
#else
      for (int part = 0; part < 4; ++part) mma_m8n8k4(sums + i + part % 2 * 2, factors + part, factors + 4 + part / 2);
#endif
    }
  }
  finish_sums(sums, 2.0 * 8 * kSums * steps * kComputeThreads, out);
}

static double fastest_us(cudaStream_t stream, const Action& launch) {
  constexpr int kTries = 5;
  double best = time_queued(stream, launch);
  for (int i = 1; i < kTries; ++i) best = std::min(best, time_queued(stream, launch));
  return best;
}

static void measure_memory(Ceilings& ceilings, cudaStream_t stream) {
  ceilings.empty_kernel_us = fastest_us(stream, [&] { start(spin, 1, 1, stream, 0); });
  // Far more than L2 holds.
  for (size_t bytes = size_t{1} << 31; bytes >= 8 * size_t(attribute(cudaDevAttrL2CacheSize)) && bytes >> 24;
       bytes /= 2) {
    const Scratch memory(bytes);
    auto* data = memory.as<uint4>();
    if (data == nullptr) continue;
    const size_t vectors = bytes / sizeof(uint4), blocks = vectors / kStreamThreads;
    start(fill_with_noise, blocks, kStreamThreads, stream, data);
    const auto rate = [&](const Action& launch) { return 1e6 * double(bytes) / fastest_us(stream, launch); };
    ceilings.copy = rate([&] { start(copy_all, blocks / 2, kStreamThreads, stream, data, data + vectors / 2); });
    ceilings.read = rate([&] { start(read_all, blocks / kVectorsPerThread, kStreamThreads, stream, data); });
    return;
  }
}

static double measure_unit(int unit, cudaStream_t stream) {
  void (*const kernels[kUnits])(int, double*) = {multiply_matrices<int8_t, int, 32>,
                                                 multiply_matrices<bf16, float, 16>,
                                                 multiply_matrices<tf32, float, 8>,
                                                 multiply_doubles,
                                                 multiply_add<float>,
                                                 multiply_add<double>,
                                                 multiply_add_integers<8>,
                                                 multiply_add_integers<16>,
                                                 multiply_add_integers<32>};
  constexpr int kSteps = 256;
  const Scratch out(2 * sizeof(double));
  if (out.as<double>() == nullptr) return 0;
  const int blocks = 8 * attribute(cudaDevAttrMultiProcessorCount);
  const double us =
      fastest_us(stream, [&] { start(kernels[unit], blocks, kComputeThreads, stream, kSteps, out.as<double>()); });
  double operations = 0;
  cudaMemcpy(&operations, out.as<double>(), sizeof(operations), cudaMemcpyDeviceToHost);
  return us > 0 ? 1e6 * operations * blocks / us : 0;
}

// Each is measured once for each device, when it is first needed.
static Ceilings ceilings_for(const Work& work, cudaStream_t stream) {
  static auto& by_device = *new std::map<int, Ceilings>;
  Ceilings& ceilings = by_device[runtime::detail::current_device()];
  if (ceilings.copy == 0) measure_memory(ceilings, stream);
  for (int unit = 0; unit < kUnits; ++unit) {
    if (work.operations[unit] > 0 && ceilings.operations[unit] == 0)
      ceilings.operations[unit] = measure_unit(unit, stream);
  }
  return ceilings;
}

#endif

}  // namespace tile2cu::runtime::profile

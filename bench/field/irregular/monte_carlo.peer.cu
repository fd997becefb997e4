// A thread for each path. One call of Philox4x32-10 gives four normal numbers, as in cuRAND's normal4.
extern "C" __global__ void peer(float* price, int paths, int steps, float strike, float drift, float volatility,
                                int seed) {
  const int path = blockIdx.x * 256 + threadIdx.x;
  float logarithm = 0, total = 0;
  for (int step = 0; step < steps; step += 4) {
    uint4 c = {unsigned(path * steps + step), 0, 0, 0};
#pragma unroll
    for (unsigned round = 0; round < 10; ++round) {
      const unsigned long long low = c.x * 0xd2511f53ull, high = c.z * 0xcd9e8d57ull;
      c = make_uint4(unsigned(high >> 32) ^ c.y ^ (seed + round * 0x9e3779b9u), unsigned(high),
                     unsigned(low >> 32) ^ c.w ^ (round * 0xbb67ae85u), unsigned(low));
    }
    const unsigned words[] = {c.x, c.y, c.z, c.w};
#pragma unroll
    for (int i = 0; i < 4; i += 2) {
      const float radius = sqrtf(-2 * logf(words[i] * 2.3283064e-10f + 1.1641532e-10f));
      float sine, cosine;
      __sincosf(words[i + 1] * 1.4629181e-9f, &sine, &cosine);
      total += expf(logarithm += drift + volatility * (radius * sine));
      total += expf(logarithm += drift + volatility * (radius * cosine));
    }
  }
  float payoff = fmaxf(total / steps - strike, 0);
  for (int d = 16; d; d /= 2) payoff += __shfl_xor_sync(~0u, payoff, d);
  if (threadIdx.x % 32 == 0) atomicAdd(price, payoff / paths);
}

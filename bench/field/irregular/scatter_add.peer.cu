// Each thread adds four floats with one instruction.
extern "C" __global__ void peer(const float4* __restrict__ rows, const int* __restrict__ indices, float4* table) {
  const int at = blockIdx.x * 256 + threadIdx.x;
  const float4 v = __ldcs(rows + at);
  asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(table + indices[at / 64] * 64 + at % 64), "f"(v.x),
               "f"(v.y), "f"(v.z), "f"(v.w)
               : "memory");
}

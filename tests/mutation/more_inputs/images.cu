// The kernels that map pixels also run in place, which their barriers between loads and stores are for.
#define main example_main  // NOLINT(readability-identifier-naming)
#include "../../../examples/images.cu"
#undef main

#include "workspace.h"

int main() {
  const Workspace memory;
  subtract_dark<<<1, 1>>>(memory.tile<uint16_t>(), 1, memory.tile<uint16_t>().flipped());
  to_gray<<<1, 1>>>(memory.tile<uint8_t, 3>(), memory.tile<uint8_t>().flipped());
  to_bgra<<<1, 1>>>(memory.tile<uchar3>(), memory.tile<uchar4>().flipped());
  unpack_12_bits<<<1, 1>>>(memory.tile<uint8_t>(), memory.tile<uint16_t>().flipped());
  to_bitmap<<<1, 1>>>(memory.tile<uint8_t>(), memory.tile<uint8_t>().flipped());
  return example_main();
}

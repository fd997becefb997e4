// Which memory an address of the calling thread lies in.
#pragma once

#include <cstdint>

namespace tile2cu::emulator {

// Constant memory counts as global.
enum class Space : uint8_t { global, shared, local };

Space space_of(const volatile void* address);

}  // namespace tile2cu::emulator

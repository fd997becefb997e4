// Wrong readings of Blackwell's layouts. Each must fail one of Triton's kernels, or those would prove nothing about it.
#pragma once

#include <string_view>

namespace ptx {

// Puts one into the emulator. False if there is none of that name.
bool plant_misreading(std::string_view name);

}  // namespace ptx

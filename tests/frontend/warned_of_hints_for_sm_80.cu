// Hints that need a later GPU than any that they are for.
// flags: --arch=sm_80
#include <tile2cu/tile.h>

// clang-format off
[[cutile::hint(0, dependent_launch = true)]]  // warning: it needs sm_90 or later, and applies only to sm_80
[[cutile::hint(0, warp_specialize = true)]]  // warning: it needs sm_90 or later
[[cutile::hint(800, num_cta_in_cga = 2)]]  // warning: it needs sm_90 or later
__tile_global__ void too_new(int* out) { *out = 1; }

[[cutile::hint(0, dependent_launch = false, num_cta_in_cga = 1), cutile::hint(900, dependent_launch = true)]]
__tile_global__ void portable(int* out) { *out = 1; }
// clang-format on

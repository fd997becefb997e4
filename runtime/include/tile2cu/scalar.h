// What each operation does to one element, on the GPU and on the CPU. Generated code and the language's reference
// bodies both call these.
#pragma once

#include "tile2cu/scalar/arithmetic.h"
#include "tile2cu/scalar/borders.h"
#include "tile2cu/scalar/convert.h"
#include "tile2cu/scalar/fp8_ue5m3.h"
#include "tile2cu/scalar/math.h"
#include "tile2cu/scalar/types.h"

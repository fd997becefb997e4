// <tile2cu/complex.h>, and Fourier transforms of complex tiles.
#pragma once

#include "tile2cu/hide_macros.h"

#include "tile2cu/complex.h"
#include "tile2cu/library/fft.h"

#include "tile2cu/restore_macros.h"

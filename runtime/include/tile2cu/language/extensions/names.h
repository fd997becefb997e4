// The short names by which the extensions reach the base language.
#pragma once

#include "tile2cu/language/config.h"

namespace tile2cu {

namespace ct = ::cuda::tiles;
using std::size_t;

namespace language = ::cuda::tiles::detail;

}  // namespace tile2cu

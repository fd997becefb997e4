// `printf` of tiles. Each element is printed by the tile's conversion, in nested brackets: [[0, 1], [2, 3]].
#pragma once

#include <cstdio>

#include "tile2cu/language/tile.h"

#ifndef __TILE2CU_PARSING__
#include "tile2cu/language/reference/printf.h"
#endif

// The parentheses keep a C library's macro of this name out.
template <class... Arguments>
  requires(cuda::tiles::detail::is_tile_v<Arguments> || ...)
TILE2CU_FUNCTION int(printf)([[maybe_unused]] const char* format, [[maybe_unused]] Arguments... arguments) {
#ifndef __TILE2CU_PARSING__
  cuda::tiles::detail::reference::Printer printer(format);
  (printer.print(arguments), ...);
  printer.print_text();
#endif
  return sizeof...(Arguments);
}

namespace std {
using ::printf;  // NOLINT(bugprone-std-namespace-modification)
}  // namespace std

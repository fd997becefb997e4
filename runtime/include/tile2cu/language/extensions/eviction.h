// The values of the hint `eviction`.
#pragma once

#include <cstdint>

namespace tile2cu {

/// How soon the L2 cache gives up what a statement has loaded or stored. The translator relies on these numbers.
/// \code
/// [[cutile::hint(0, eviction = tx::evict::first)]]
/// x = ct::load(pointers);
/// \endcode
enum class evict : std::uint8_t { normal = 1, first, last };

}  // namespace tile2cu

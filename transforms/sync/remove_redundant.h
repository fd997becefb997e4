// Synchronisation that is repeated before anything relies on it.
#pragma once

#include "transforms/passes.h"

namespace tile2cu::transforms {

/// Erases each barrier and proxy fence of a team whose work later ones do in time, on every path.
void drop_repeated_synchronization(Block& team);

}  // namespace tile2cu::transforms

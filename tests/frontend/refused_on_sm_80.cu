// flags: --arch sm_80
#include <cuda_tile.h>

[[tile2cu::cluster(2)]] __tile_global__ void paired() {}  // error: clusters need sm_90 or later

// tile2cu tune. It fills a folder with the candidates' translations, and measure.py does the rest without Clang.
#pragma once

#include "driver/options.h"

namespace tile2cu::driver {

/// Gives the exit status.
int tune(Options options);

}  // namespace tile2cu::driver

#include <folder.h>

#include <cstdio>

// The translation and the compilation both pass through these.
#if !(BY_FOLDER && BY_OLD_COMMAND && BY_INTERFACE && BY_PARENT && BY_LANGUAGE && BY_OPTION && BY_HOST_OPTION && \
      BY_PROPERTY && BY_SOURCE && BY_PRECOMPILED && kernels_EXPORTS)
#error a macro is missing
#elif defined(REMOVED) || defined(ONLY_IN_C)
#error a macro is too many
#endif

struct Settings {
#ifndef NDEBUG
  int trace_level = 0;
#endif
  int gain = 3;
};

__tile_global__ void describe(Settings settings, int* out) {
  *out =
      100000 * sizeof(TEXT) + 10000 * sizeof(Settings) + 1000 * settings.gain + 100 * kFolder + 10 * LEVEL + BY_FLAGS;
}

int report() {
  int* out = nullptr;
  cudaMallocManaged(&out, sizeof(int));
  describe<<<1>>>(Settings{}, out);
  cudaDeviceSynchronize();
  return std::printf("%d", *out) < 0;
}

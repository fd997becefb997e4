// compile_lazily NVRTC RUNTIME_INCLUDE TOOLKIT_INCLUDE ARCH NAME SOURCE: does what a library does at a first launch.
#include <tile2cu/lazy/nvrtc.h>

#include <cstdio>

int main(int /*argc*/, char** argv) {
  const auto result =
      tile2cu::runtime::compile_with_nvrtc({argv[1], argv[2], argv[3]}, argv[6], argv[5], argv[4], false);
  std::fputs(result.log.c_str(), stderr);
  std::fwrite(result.image.data(), 1, result.image.size(), stdout);
  return result.image.empty() ? 1 : 0;
}

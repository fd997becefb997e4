// Runs another compiler's kernel on arrays in files, which get its results:
//
//   run_kernel FILE.ptx CLUSTER_BLOCKS THREADS SHARED_BYTES MISREADING|- ARRAY...
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "interpreter/machine.h"
#include "misreadings.h"
#include "settings.h"

namespace {

std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

}  // namespace

int main(int count, char** words) {
  const std::vector<std::string> arguments(words + 1, words + count);
  constexpr size_t kFirstArray = 5;
  if (arguments.size() < kFirstArray || (arguments[4] != "-" && !ptx::plant_misreading(arguments[4]))) return 2;
  ptx::Module module(contents_of(arguments[0]));
  ptx::load(module);
  tile2cu::emulator::settings.needs_all_fences = false;
  ptx::Function& kernel =
      std::ranges::find_if(module.functions, [](const auto& each) { return each.second.is_kernel; })->second;

  const std::span files = std::span(arguments).subspan(kFirstArray);
  std::vector<char*> arrays(std::max(kernel.parameters.size(), files.size()));
  for (size_t i = 0; i < files.size(); ++i) {
    const std::string bytes = contents_of(files[i]);
    cudaMallocManaged(&arrays[i], bytes.size());
    std::ranges::copy(bytes, arrays[i]);
  }
  std::vector<void*> places;
  for (char*& array : arrays) places.push_back(static_cast<void*>(&array));

  const int blocks = std::stoi(arguments[1]), shared_bytes = std::stoi(arguments[3]);
  cudaFuncSetAttribute(&kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes);
  const tile2cu::emulator::LaunchShape shape{dim3(blocks), dim3(std::stoi(arguments[2])),
                                             static_cast<size_t>(shared_bytes), nullptr, blocks};
  if (ptx::launch(module, kernel, shape, places.data()) != cudaSuccess) return 2;
  for (size_t i = 0; i < files.size(); ++i) {
    const auto bytes = static_cast<std::streamsize>(std::filesystem::file_size(files[i]));
    std::ofstream(files[i], std::ios::binary).write(arrays[i], bytes);
  }
}

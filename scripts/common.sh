# shellcheck shell=bash
# Shared by the scripts: goes to the top of the checkout, finds the tools, and builds.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# What scripts/setup installs from PyPI stays inside the checkout.
tools=$PWD/.cache/tools
build_folder=build

# Puts the first CUDA 13 toolkit on PATH, and fails if there is none.
find_cuda() {
  local nvcc
  for nvcc in "$(command -v nvcc)" /usr/local/cuda/bin/nvcc /usr/local/cuda-13*/bin/nvcc "$tools/nvidia/cu13/bin/nvcc"; do
    if [[ -x $nvcc && $("$nvcc" --version) == *"release 13."* ]]; then
      [[ $nvcc == "$(command -v nvcc)" ]] || PATH=$(dirname "$nvcc"):$PATH
      return 0
    fi
  done
  return 1
}

# Installs what is missing, and configures the build folder with these CMake options on top of its present ones.
configure() {
  scripts/setup
  find_cuda
  local first_time=()
  if [[ ! -f $build_folder/build.ninja ]]; then
    first_time=(-G Ninja -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22
      -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld)
  fi
  cmake -B "$build_folder" --log-level=WARNING "${first_time[@]}" "$@"
}

build() {
  cmake --build "$build_folder" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$@"
}

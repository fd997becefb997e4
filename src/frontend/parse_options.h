// What the parser is asked to read.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace tile2cu::frontend {

/// Clang lets a function be launched or called, never both. A program that does both with a kernel is parsed twice.
enum class KernelCalls : uint8_t {
  refuse,
  /// Such calls are left out of the AST.
  skip,
  /// Tile kernels are plain functions, and their launches are left out.
  accept,
};

struct ParseOptions {
  std::string file;
  /// Clang's flags, such as `-I`, `-D` and `-std=`.
  std::vector<std::string> flags;
  /// Parse as the host compiler would, without `__CUDA_ARCH__`.
  bool host_side = false;
  bool warns = true;
  KernelCalls kernel_calls = KernelCalls::refuse;
  /// Text to read in place of the file of that name.
  std::map<std::string, std::string> contents;
};

}  // namespace tile2cu::frontend

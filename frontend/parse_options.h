// What the parser is asked to read.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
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

/// What will compile the output: nvcc with its host compiler, or a host compiler alone.
struct OutputCompiler {
  /// The object-like macros that it defines by itself.
  std::map<std::string, std::string> macros;
  /// The host compiler has been asked, so what `macros` lacks is undefined.
  bool is_known = false;
  /// Its own headers, such as GCC's omp.h, for those that the parser lacks; may be empty.
  std::string include_folder;

  bool is_clang() const { return macros.contains("__clang__"); }
};

/// An error that nvcc finds in the source.
struct NvccError {
  std::string file;
  unsigned line = 0;
  std::string message;
};

struct ParseOptions {
  std::string file;
  /// Clang's flags, such as `-I`, `-D` and `-std=`.
  std::vector<std::string> flags;
  OutputCompiler compiler;
  /// Is called if Clang finds errors outside tile code. Gives nothing if there is no nvcc.
  std::function<std::optional<std::vector<NvccError>>()> ask_nvcc;
  /// Parse as the host compiler would, without `__CUDA_ARCH__`.
  bool host_side = false;
  bool warns = true, has_colors = false;
  KernelCalls kernel_calls = KernelCalls::refuse;
  /// Text to read in place of the file of that name.
  std::map<std::string, std::string> contents;
};

}  // namespace tile2cu::frontend

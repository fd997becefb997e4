// Reads from a command line of nvcc, GCC or Clang what it makes of a source file.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace tile2cu::driver {

struct CompilerFlags {
  enum class Kind : uint8_t { host, nvcc, clang_cuda };

  Kind kind = Kind::host;
  /// The compiler itself, or the one that nvcc is told to use; empty if none is named.
  std::string host_compiler;
  /// For every compiler of the file, each as one word: `-I`, `-iquote`, `-D`, `-U`, `-std=`, `--include=`, and those
  /// that change types, such as `-fshort-enums`.
  std::vector<std::string> source;
  /// As `-I` flags, since system headers are left untranslated. They are searched after the others.
  std::vector<std::string> system_folders;
  /// The host compiler's other flags that its macros tell of, such as `-O2` and `-march=native`.
  std::vector<std::string> host;
  /// Those that nvcc's flags make it define.
  std::map<std::string, std::string> nvcc_macros;
  /// As they were written: nvcc's flags that change the code, and the host compiler's in `host`.
  std::vector<std::string> code;
  /// The flags that none of the above stands for.
  std::vector<std::string> others;
};

/// Paths start from `folder`. Throws `Failure` if an option file cannot be read.
CompilerFlags read_command(llvm::ArrayRef<std::string> command, const std::filesystem::path& folder);
CompilerFlags read_nvcc_flags(llvm::ArrayRef<std::string> words, const std::filesystem::path& folder);

/// As a shell does.
std::vector<std::string> split_words(llvm::StringRef text);

}  // namespace tile2cu::driver

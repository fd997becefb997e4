// What a program is rewritten for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tile2cu::frontend {

/// What runs the output, as in `--on`.
enum class Machine : uint8_t { gpu, emulator, reference };

struct RewriteOptions {
  Machine machine = Machine::gpu;
  bool line_directives = false;
  /// The output is to need no other file of the program's or of tile2cu's.
  bool is_standalone = false;
  /// Where the output will lie, for its quoted includes to start from. If that is unknown they become absolute.
  std::optional<std::string> output_folder;

  bool on_cpu() const { return machine != Machine::gpu; }
  /// Whether tile kernels give way to generated code.
  bool replaces_kernels() const { return machine != Machine::reference; }
};

}  // namespace tile2cu::frontend

// What each GPU architecture offers.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

#include <cstdint>

namespace tile2cu::ir {

struct Target {
  /// As in `--arch`.
  llvm::StringRef name;
  /// As `__CUDA_ARCH__`.
  int arch;
  /// The most shared memory that a block can have.
  int64_t shared_bytes;
  bool has_tma, has_wgmma, has_fp8;
};

llvm::ArrayRef<Target> targets();
/// Null if there is none of that name.
const Target* find_target(llvm::StringRef name);

}  // namespace tile2cu::ir

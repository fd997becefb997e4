#include "ir/attributes.h"

#include <array>

namespace tile2cu::ir {

llvm::StringRef name_of(OpKind kind) {
#define TILE2CU_NAME(enumerator, name) name,
  static constexpr std::array kNames{TILE2CU_TILE_OPS(TILE2CU_NAME) TILE2CU_SCHEDULE_OPS(TILE2CU_NAME)};
#undef TILE2CU_NAME
  return kNames.at(static_cast<size_t>(kind));
}

llvm::StringRef name_of(Rounding rounding) {
  static constexpr std::array kNames{"nearest", "zero", "down", "up", "approximate", "full", "unfused"};
  return kNames.at(static_cast<size_t>(rounding));
}

llvm::StringRef name_of(AtomicKind kind) {
  static constexpr std::array kNames{"load",     "store",           "add", "sub", "and", "or", "xor", "max", "min",
                                     "exchange", "compare_exchange"};
  return kNames.at(static_cast<size_t>(kind));
}

llvm::StringRef name_of(MemoryOrder order) {
  static constexpr std::array kNames{"relaxed", "acquire", "release", "acq_rel"};
  return kNames.at(static_cast<size_t>(order));
}

llvm::StringRef name_of(MemoryScope scope) {
  static constexpr std::array kNames{"block", "device", "system"};
  return kNames.at(static_cast<size_t>(scope));
}

}  // namespace tile2cu::ir

#include "ir/attributes.h"

#include "ir/fields.h"

namespace tile2cu::ir {

#define TILE2CU_NAMES(Enumeration, ...)                       \
  llvm::ArrayRef<const char*> names_of(Enumeration /*any*/) { \
    static constexpr std::array kNames{__VA_ARGS__};          \
    return kNames;                                            \
  }
#define TILE2CU_NAME(enumerator, name, ...) name,

TILE2CU_NAMES(OpKind, TILE2CU_TILE_OPS(TILE2CU_NAME) TILE2CU_SCHEDULE_OPS(TILE2CU_NAME))
TILE2CU_NAMES(Rounding, "nearest", "zero", "down", "up", "approximate", "full", "away", "unfused")
TILE2CU_NAMES(AtomicKind, "load", "store", "add", "sub", "and", "or", "xor", "max", "min", "exchange",
              "compare_exchange")
TILE2CU_NAMES(Eviction, "unspecified", "normal", "first", "last")
TILE2CU_NAMES(Term, "element", "product", "distance", "squared_distance")
TILE2CU_NAMES(MemoryOrder, "relaxed", "acquire", "release", "acq_rel")
TILE2CU_NAMES(MemoryScope, "block", "device", "system")
TILE2CU_NAMES(Border::Kind, "zero", "clamp", "mirror", "wrap", "symmetric")
TILE2CU_NAMES(MemorySpace, "shared", "global", "registers", "tensor")
TILE2CU_NAMES(PingPongStep, "start", "take", "pass", "end")
TILE2CU_NAMES(Storage, "undecided", "rematerialized", "registers", "shared", "tensor")

#undef TILE2CU_NAME
#undef TILE2CU_NAMES

llvm::StringRef name_of(Eviction eviction) { return names_of(eviction)[static_cast<size_t>(eviction)]; }
llvm::StringRef name_of(OpKind kind) { return names_of(kind)[static_cast<size_t>(kind)]; }
llvm::StringRef name_of(Rounding rounding) { return names_of(rounding)[static_cast<size_t>(rounding)]; }
llvm::StringRef name_of(AtomicKind kind) { return names_of(kind)[static_cast<size_t>(kind)]; }
llvm::StringRef name_of(MemoryOrder order) { return names_of(order)[static_cast<size_t>(order)]; }
llvm::StringRef name_of(MemoryScope scope) { return names_of(scope)[static_cast<size_t>(scope)]; }
llvm::StringRef name_of(Border::Kind kind) { return names_of(kind)[static_cast<size_t>(kind)]; }

const Attributes& default_attributes(OpKind kind) {
#define TILE2CU_DEFAULT(enumerator, name, Struct) Attributes(Struct{}),
  static const std::array kDefaults{TILE2CU_TILE_OPS(TILE2CU_DEFAULT) TILE2CU_SCHEDULE_OPS(TILE2CU_DEFAULT)};
#undef TILE2CU_DEFAULT
  return kDefaults.at(static_cast<size_t>(kind));
}

bool are_equal(const Attributes& a, const Attributes& b) {
  return a.index() == b.index() && std::visit([&]<class T>(const T& x) { return is_same_value(x, std::get<T>(b)); }, a);
}

}  // namespace tile2cu::ir

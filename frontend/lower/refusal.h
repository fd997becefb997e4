// How lowering gives up on a program, and the limits past which it does.
#pragma once

#include <cstdint>
#include <stdexcept>

#include "ir/base/text.h"

namespace tile2cu::frontend {

constexpr int64_t kMaxTileElements = int64_t{1} << 24;
/// Scalars and tiles in one local array or struct.
constexpr int64_t kMaxObjectCells = 16'384;
constexpr int64_t kMaxLiveCells = 2'000'000;
constexpr int64_t kMaxInliningDepth = 256;
constexpr int64_t kMaxExpressionDepth = 20'000;
/// These two count what is left after inlining.
constexpr int64_t kMaxExpressions = 10'000'000;
constexpr int64_t kMaxOperations = 500'000;
/// Of a loop's body, that `#pragma unroll` on it and on the loops around it asks for.
constexpr int64_t kMaxUnrolledCopies = 16'384;

/// A broken rule. It has no position: that is wherever the interpreter stood when it was thrown.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw Refusal(cat(parts...));
}

}  // namespace tile2cu::frontend

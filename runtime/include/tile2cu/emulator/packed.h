// CUDA's intrinsics on words of several integers (SIMD video, DPX and dot products), on the CPU.
#pragma once

#include <tile2cu/emulator/integers.h>
#include <vector_types.h>

#include <cstdint>

namespace tile2cu::emulator {

// How a word is divided. Each lane is computed with in 64 bits, and then cut to its own.
struct PackedLanes {
  int bits;
  bool is_signed;

  int count() const { return 32 / bits; }
  int64_t wrapped(int64_t value) const {
    const int64_t rest = value & ((int64_t{1} << bits) - 1);
    return rest > highest() ? rest - (int64_t{1} << bits) : rest;
  }
  int64_t highest() const { return (int64_t{1} << (is_signed ? bits - 1 : bits)) - 1; }
  int64_t saturated(int64_t value) const { return min(max(value, is_signed ? ~highest() : 0), highest()); }
  int64_t get(unsigned word, int lane) const { return wrapped(word >> lane * bits); }
  unsigned put(int64_t value, int lane) const {
    return static_cast<unsigned>(value) << (32 - bits) >> (32 - bits) << lane * bits;
  }
};

// Each lane of `x` times one byte of `y`, from the byte `first` on.
inline unsigned packed_dot(PackedLanes lanes, unsigned x, unsigned y, int first, unsigned sum) {
  const PackedLanes bytes{8, lanes.is_signed};
  for (int i = 0; i < lanes.count(); ++i) sum += static_cast<unsigned>(lanes.get(x, i) * bytes.get(y, first + i));
  return sum;
}

}  // namespace tile2cu::emulator

// `value` is in terms of the lanes a, b and c of the words x, y and z.
#define TILE2CU_LANEWISE(Word, name, parameters, second, third, bits, is_signed, value)                      \
  inline Word name parameters {                                                                              \
    const tile2cu::emulator::PackedLanes lanes{bits, is_signed};                                             \
    unsigned result = 0;                                                                                     \
    for (int i = 0; i < lanes.count(); ++i) {                                                                \
      [[maybe_unused]] const int64_t a = lanes.get(x, i), b = lanes.get(second, i), c = lanes.get(third, i); \
      result |= lanes.put(value, i);                                                                         \
    }                                                                                                        \
    return static_cast<Word>(result);                                                                        \
  }
#define TILE2CU_OF_ONE(name, ...) TILE2CU_LANEWISE(unsigned, name, (unsigned x), 0, 0, __VA_ARGS__)
#define TILE2CU_OF_TWO(Word, name, ...) TILE2CU_LANEWISE(Word, name, (Word x, Word y), y, 0, __VA_ARGS__)
#define TILE2CU_OF_THREE(Word, name, ...) TILE2CU_LANEWISE(Word, name, (Word x, Word y, Word z), y, z, __VA_ARGS__)

#define TILE2CU_UNARY(name, value) TILE2CU_OF_ONE(name##2, 16, true, value) TILE2CU_OF_ONE(name##4, 8, true, value)
#define TILE2CU_BINARY(name, is_signed, value) \
  TILE2CU_OF_TWO(unsigned, name##2, 16, is_signed, value) TILE2CU_OF_TWO(unsigned, name##4, 8, is_signed, value)
#define TILE2CU_EITHER_SIGN(name, ending, value) \
  TILE2CU_BINARY(name##s##ending, true, value) TILE2CU_BINARY(name##u##ending, false, value)
#define TILE2CU_ORDERING(name, relation) \
  TILE2CU_EITHER_SIGN(__vcmp##name, , a relation b ? -1 : 0) TILE2CU_EITHER_SIGN(__vset##name, , a relation b ? 1 : 0)

TILE2CU_UNARY(__vabs, max(a, -a))
TILE2CU_UNARY(__vabsss, lanes.saturated(max(a, -a)))
TILE2CU_UNARY(__vneg, -a)
TILE2CU_UNARY(__vnegss, lanes.saturated(-a))
TILE2CU_BINARY(__vadd, false, a + b)
TILE2CU_BINARY(__vsub, false, a - b)
TILE2CU_BINARY(__vhaddu, false, (a + b) / 2)
TILE2CU_BINARY(__vcmpeq, false, a == b ? -1 : 0)
TILE2CU_BINARY(__vcmpne, false, a != b ? -1 : 0)
TILE2CU_BINARY(__vseteq, false, a == b ? 1 : 0)
TILE2CU_BINARY(__vsetne, false, a != b ? 1 : 0)
TILE2CU_EITHER_SIGN(__vadd, s, lanes.saturated(a + b))
TILE2CU_EITHER_SIGN(__vsub, s, lanes.saturated(a - b))
// Halves are rounded away from zero.
TILE2CU_EITHER_SIGN(__vavg, , (a + b) / 2 + (a + b) % 2)
TILE2CU_EITHER_SIGN(__vabsdiff, , max(a - b, b - a))
TILE2CU_EITHER_SIGN(__vmax, , max(a, b))
TILE2CU_EITHER_SIGN(__vmin, , min(a, b))
TILE2CU_ORDERING(ge, >=)
TILE2CU_ORDERING(gt, >)
TILE2CU_ORDERING(le, <=)
TILE2CU_ORDERING(lt, <)

#define TILE2CU_SUM_OF_DISTANCES(ending, bits)                                                       \
  inline unsigned __vsad##ending(unsigned x, unsigned y) {                                           \
    return tile2cu::emulator::packed_dot({bits, false}, __vabsdiff##ending(x, y), 0x01010101, 0, 0); \
  }
TILE2CU_SUM_OF_DISTANCES(s2, 16)
TILE2CU_SUM_OF_DISTANCES(u2, 16)
TILE2CU_SUM_OF_DISTANCES(s4, 8)
TILE2CU_SUM_OF_DISTANCES(u4, 8)

#define TILE2CU_DPX(pick, Word, ending, bits, is_signed)                              \
  TILE2CU_OF_THREE(Word, __vi##pick##3##ending, bits, is_signed, pick(pick(a, b), c)) \
  TILE2CU_OF_THREE(Word, __viadd##pick##ending, bits, is_signed, pick(lanes.wrapped(a + b), c))
#define TILE2CU_DPX_RELU(pick, Word, ending, bits)                                                       \
  TILE2CU_OF_TWO(Word, __vi##pick##ending##_relu, bits, true, max(pick(a, b), int64_t{0}))               \
  TILE2CU_OF_THREE(Word, __vi##pick##3##ending##_relu, bits, true, max(pick(pick(a, b), c), int64_t{0})) \
  TILE2CU_OF_THREE(Word, __viadd##pick##ending##_relu, bits, true, max(pick(lanes.wrapped(a + b), c), int64_t{0}))
// The flags say where the first operand is the result.
#define TILE2CU_DPX_FLAGS(pick, sign, Word)                                                   \
  inline Word __vib##pick##_##sign##32(Word x, Word y, bool* flag) {                          \
    *flag = pick(x, y) == x;                                                                  \
    return pick(x, y);                                                                        \
  }                                                                                           \
  inline unsigned __vib##pick##_##sign##16x2(unsigned x, unsigned y, bool* high, bool* low) { \
    const unsigned result = __v##pick##sign##2(x, y);                                         \
    *high = (result ^ x) >> 16 == 0;                                                          \
    *low = (result ^ x) << 16 == 0;                                                           \
    return result;                                                                            \
  }
#define TILE2CU_ALL_DPX(pick)                    \
  TILE2CU_DPX(pick, int, _s32, 32, true)         \
  TILE2CU_DPX(pick, unsigned, _u32, 32, false)   \
  TILE2CU_DPX(pick, unsigned, _s16x2, 16, true)  \
  TILE2CU_DPX(pick, unsigned, _u16x2, 16, false) \
  TILE2CU_DPX_RELU(pick, int, _s32, 32)          \
  TILE2CU_DPX_RELU(pick, unsigned, _s16x2, 16)   \
  TILE2CU_DPX_FLAGS(pick, s, int)                \
  TILE2CU_DPX_FLAGS(pick, u, unsigned)
TILE2CU_ALL_DPX(max)
TILE2CU_ALL_DPX(min)

#define TILE2CU_DOT(name, bits, first, Word, is_signed, X, Y)                                                  \
  inline Word name(X x, Y y, Word sum) {                                                                       \
    return static_cast<Word>(tile2cu::emulator::packed_dot({bits, is_signed}, __builtin_bit_cast(unsigned, x), \
                                                           __builtin_bit_cast(unsigned, y), first, sum));      \
  }
#define TILE2CU_DOTS(name, bits, first, Vector)                       \
  TILE2CU_DOT(name, bits, first, int, true, int, int)                 \
  TILE2CU_DOT(name, bits, first, int, true, Vector, char4)            \
  TILE2CU_DOT(name, bits, first, unsigned, false, unsigned, unsigned) \
  TILE2CU_DOT(name, bits, first, unsigned, false, u##Vector, uchar4)
TILE2CU_DOTS(__dp4a, 8, 0, char4)
TILE2CU_DOTS(__dp2a_lo, 16, 0, short2)
TILE2CU_DOTS(__dp2a_hi, 16, 2, short2)

#undef TILE2CU_DOTS
#undef TILE2CU_DOT
#undef TILE2CU_ALL_DPX
#undef TILE2CU_DPX_FLAGS
#undef TILE2CU_DPX_RELU
#undef TILE2CU_DPX
#undef TILE2CU_SUM_OF_DISTANCES
#undef TILE2CU_ORDERING
#undef TILE2CU_EITHER_SIGN
#undef TILE2CU_BINARY
#undef TILE2CU_UNARY
#undef TILE2CU_OF_THREE
#undef TILE2CU_OF_TWO
#undef TILE2CU_OF_ONE
#undef TILE2CU_LANEWISE

// Moves, and arithmetic on integers, bits and predicates.
#include <algorithm>
#include <bit>

#include "machine.h"

namespace ptx {
namespace {

__extension__ using Wide = __int128;

// `function` gets the numbers of the first two sources, and of a third if there is one.
template <class Function>
Step on_integers(const Instruction& in, Function function) {
  const Type type = in.type();
  const auto source = [&](size_t i) { return i < in.operands.size() ? in.item(i) : Item(); };
  return [=, d = in.item(0), a = source(1), b = source(2), c = source(3)](Machine& m) {
    const auto number = [&](const Item& item, int shift) -> Wide {
      const uint64_t bits = m(item) >> shift;
      return type.is_signed() ? Wide{sign_extended(bits, type.bits)} : Wide{low_bits(bits, type.bits)};
    };
    auto result = static_cast<uint64_t>(function(number(a, 0), number(b, 0), m(c)));
    if (type.count == 2)
      result = low_bits(result, 16) | static_cast<uint64_t>(function(number(a, 16), number(b, 16), m(c) >> 16)) << 16;
    m.set(d, result);
  };
}

Step decode_move(const Instruction& in) {
  const Operand &to = in.operands[0], &from = in.operands[1];
  if (to.size() == 1 && from.size() == 1) return [d = to[0], a = from[0]](Machine& m) { m.set(d, m(a)); };
  const int bits = in.type().bits / static_cast<int>(std::max(to.size(), from.size()));
  return [&to, &from, bits](Machine& m) {
    uint64_t whole = from.size() == 1 ? m(from[0]) : 0;
    for (size_t i = 0; from.size() > 1 && i < from.size(); ++i) whole |= low_bits(m(from[i]), bits) << i * bits;
    for (size_t i = 0; i < to.size(); ++i) m.set(to[i], whole >> i * bits);
  };
}

// add.cc and its kin. No other thread runs between the instruction that gives a carry and the one that takes it.
Step decode_carrying(const Instruction& in) {
  static uint64_t carry = 0;
  const int bits = in.type().bits, shift = in.has("hi") ? bits : 0;
  const bool takes = in.words[0].ends_with('c'), gives = in.has("cc");
  const bool subtracts = in.words[0].starts_with("sub"), multiplies = in.words[0].starts_with("mad");
  return on_integers(in, [=](Wide a, Wide b, uint64_t c) {
    const Wide first = low_bits(
        multiplies ? static_cast<uint64_t>(static_cast<__uint128_t>(a) * b >> shift) : static_cast<uint64_t>(a), bits);
    const Wide second = Wide{low_bits(multiplies ? c : static_cast<uint64_t>(b), bits)} + (takes ? carry : 0);
    const Wide result = subtracts ? first - second : first + second;
    if (gives) carry = result >> bits != 0 ? 1 : 0;
    return result;
  });
}

Step decode_arithmetic(const Instruction& in) {
  const int bits = in.type().bits;
  if (in.has("cc") || in.is("addc") || in.is("subc") || in.is("madc")) return decode_carrying(in);
  const Wide high = in.has("sat") ? Wide{INT32_MAX} : Wide{1} << 100, low = in.has("relu") ? 0 : -high - 1;
  if (in.is("add")) return on_integers(in, [=](Wide a, Wide b, uint64_t) { return std::clamp(a + b, low, high); });
  if (in.is("sub")) return on_integers(in, [=](Wide a, Wide b, uint64_t) { return std::clamp(a - b, low, high); });
  if (in.is("min")) return on_integers(in, [=](Wide a, Wide b, uint64_t) { return std::max(std::min(a, b), low); });
  if (in.is("max")) return on_integers(in, [=](Wide a, Wide b, uint64_t) { return std::max({a, b, low}); });
  if (in.is("neg")) return on_integers(in, [](Wide a, Wide, uint64_t) { return -a; });
  if (in.is("abs")) return on_integers(in, [](Wide a, Wide, uint64_t) { return a < 0 ? -a : a; });
  if (in.is("sad")) return on_integers(in, [](Wide a, Wide b, uint64_t c) { return (a < b ? b - a : a - b) + c; });
  if (in.is("div")) return on_integers(in, [](Wide a, Wide b, uint64_t) { return b == 0 ? -1 : a / b; });
  if (in.is("rem")) return on_integers(in, [](Wide a, Wide b, uint64_t) { return b == 0 ? -1 : a % b; });
  if (!in.is("mul") && !in.is("mad")) return nullptr;
  return on_integers(in, [shift = in.has("hi") ? bits : 0](Wide a, Wide b, uint64_t c) {
    return (static_cast<__uint128_t>(a) * b >> shift) + c;
  });
}

uint32_t permuted(uint64_t bytes, uint32_t selector) {
  uint32_t word = 0;
  for (int i = 0; i < 4; ++i, selector >>= 4) {
    const auto byte = static_cast<uint8_t>(bytes >> 8 * (selector & 7));
    word |= ((selector & 8) != 0 ? byte / 128U * 255 : byte) << 8 * i;
  }
  return word;
}

// Shifts take an amount of 32 bits, whatever their type.
Step decode_shift(const Instruction& in) {
  const Type type = in.type();
  const Item d = in.item(0), a = in.item(1), b = in.item(2);
  if (in.is("shl")) return [=](Machine& m) { m.set(d, m.word(b) > 63 ? 0 : m(a) << m.word(b)); };
  if (in.is("shr")) {
    return [=](Machine& m) {
      const Wide value = type.is_signed() ? Wide{sign_extended(m(a), type.bits)} : Wide{low_bits(m(a), type.bits)};
      m.set(d, static_cast<uint64_t>(value >> std::min(m.word(b), 64U)));
    };
  }
  return [=, c = in.item(3), is_left = in.has("l"), clamps = in.has("clamp")](Machine& m) {
    const uint64_t both = m(b) << 32 | m.word(a);
    const uint32_t amount = clamps ? std::min(m.word(c), 32U) : m.word(c) % 32;
    m.set(d, is_left ? both << amount >> 32 : both >> amount);
  };
}

Step decode_field(const Instruction& in) {
  const Type type = in.type();
  return [&in, type](Machine& m) {
    const size_t first = in.operands.size() - 2;
    const int start = m.integer(in.item(first)) & 255,
              length = std::min(m.integer(in.item(first + 1)) & 255, type.bits - start);
    const uint64_t a = m(in.item(1));
    if (in.is("bfe")) return m.set(in.item(0), length <= 0 ? 0 : extended(a >> start, {type.kind, length}));
    const uint64_t mask = length <= 0 ? 0 : low_bits(~uint64_t{0}, length) << start;
    m.set(in.item(0), (m(in.item(2)) & ~mask) | (a << start % 64 & mask));
  };
}

Step decode_bits(const Instruction& in) {
  const int bits = in.type().bits;
  if (in.is("and")) return on_integers(in, [](Wide a, Wide b, uint64_t) { return a & b; });
  if (in.is("or")) return on_integers(in, [](Wide a, Wide b, uint64_t) { return a | b; });
  if (in.is("xor")) return on_integers(in, [](Wide a, Wide b, uint64_t) { return a ^ b; });
  if (in.is("not")) return on_integers(in, [](Wide a, Wide, uint64_t) { return ~a; });
  if (in.is("popc")) return on_integers(in, [](uint64_t a, Wide, uint64_t) { return std::popcount(a); });
  if (in.is("clz")) return on_integers(in, [=](uint64_t a, Wide, uint64_t) { return bits - std::bit_width(a); });
  if (in.is("shl") || in.is("shr") || in.is("shf")) return decode_shift(in);
  if (in.is("bfe") || in.is("bfi")) return decode_field(in);
  if (in.is("prmt") && in.words.size() == 2)
    return on_integers(in, [](uint64_t a, uint64_t b, uint64_t c) { return permuted(b << 32 | a, c); });
  if (in.is("brev")) {
    return on_integers(in, [=](uint64_t a, Wide, uint64_t) {
      uint64_t reversed = 0;
      for (int i = 0; i < bits; ++i) reversed = reversed << 1 | (a >> i & 1);
      return reversed;
    });
  }
  if (in.is("bfind")) {
    return on_integers(in, [=, gives_shift = in.has("shiftamt")](Wide a, Wide, uint64_t) {
      const int width = std::bit_width(static_cast<uint64_t>(a < 0 ? ~a : a));
      return gives_shift && width != 0 ? bits - width : width - 1;
    });
  }
  if (!in.is("lop3")) return nullptr;
  return on_integers(in, [table = in.item(4).offset](uint64_t a, uint64_t b, uint64_t c) {
    uint64_t result = 0;
    for (int row = 0; row < 8; ++row) {
      if ((table >> row & 1) != 0)
        result |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
    }
    return result;
  });
}

// Sums over the bytes or halves of a word.
Step decode_dot(const Instruction& in) {
  const bool is_distance = in.is("vabsdiff4"), adds = !is_distance || in.has("add");
  const int count = in.is("dp2a") ? 2 : 4, skipped = in.has("hi") ? 2 : 0, first = is_distance ? 1 : 0;
  const Type left{in.type(first).kind, 32 / count}, right{in.type(first + 1).kind, 8};
  return on_integers(in, [=](uint64_t a, uint64_t b, uint64_t c) {
    uint64_t total = adds ? c : 0;
    for (int i = 0; i < count; ++i) {
      const auto x = static_cast<int64_t>(extended(a >> i * left.bits, left));
      const auto y = static_cast<int64_t>(extended(b >> 8 * (skipped + i), right));
      total += is_distance ? std::abs(x - y) << (adds ? 0 : 8 * i) : x * y;
    }
    return total;
  });
}

}  // namespace

Step decode_integers(const Instruction& in) {
  if (in.is("mov")) return decode_move(in);
  if (in.is("selp"))
    return [d = in.item(0), a = in.item(1), b = in.item(2), c = in.item(3)](Machine& m) {
      m.set(d, m(m.holds(c) ? a : b));
    };
  if (in.type().is_floating()) return nullptr;
  if (in.is("dp4a") || in.is("dp2a") || in.is("vabsdiff4")) return decode_dot(in);
  const Step step = decode_arithmetic(in);
  return step ? step : decode_bits(in);
}

}  // namespace ptx

#include "formats.h"

#include <bit>
#include <cmath>

#include "machine.h"

namespace ptx {

Rounding rounding_of(const Instruction& in) {
  if (in.has("rna")) return Rounding::away;
  return static_cast<Rounding>(in.choice({"rn", "rz", "rm", "rp", "rni", "rzi", "rmi", "rpi"}, 0) % 4);
}

Real round_to_integer(Real value, Rounding mode) {
  switch (mode) {
    case Rounding::zero:
      return std::trunc(value);
    case Rounding::down:
      return std::floor(value);
    case Rounding::up:
      return std::ceil(value);
    case Rounding::away:
      return std::round(value);
    case Rounding::nearest:
      break;
  }
  return std::rint(value);
}

Format::Format(const Type& type) : bits_(type.bits) {
  struct Fields {
    std::string_view name;
    int exponent, fraction;
  };
  constexpr Fields kFormats[] = {{"f64", 11, 52}, {"f32", 8, 23}, {"tf32", 8, 10}, {"bf16", 8, 7},
                                 {"f16", 5, 10},  {"e5m2", 5, 2}, {"e4m3", 4, 3},  {"e2m1", 2, 1}};
  for (const Fields& each : kFormats) {
    if (each.name == type.name) std::tie(exponent_, fraction_) = std::pair(each.exponent, each.fraction);
  }
  if (exponent_ == 0) refuse("no format " + std::string(type.name));
  has_infinity_ = exponent_ > 4;
  largest_ = low_bits(~uint64_t{0}, exponent_ + fraction_) - (has_infinity_ ? uint64_t{1} << fraction_ : exponent_ / 4);
}

Real Format::decode(uint64_t bits) const {
  if (fraction_ == 23) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (fraction_ == 52) return std::bit_cast<double>(bits);
  const uint64_t magnitude = low_bits(bits, bits_ - 1) >> (bits_ - 1 - exponent_ - fraction_);
  const int exponent = static_cast<int>(magnitude >> fraction_);
  const uint64_t significand = low_bits(magnitude, fraction_) | (exponent == 0 ? 0 : uint64_t{1} << fraction_);
  Real value = std::ldexp(static_cast<double>(significand), std::max(exponent, 1) - bias() - fraction_);
  if (magnitude > largest_) value = has_infinity_ && magnitude == largest_ + 1 ? INFINITY : NAN;
  return (bits >> (bits_ - 1) & 1) != 0 ? -value : value;
}

uint64_t Format::encode(Real value, Rounding mode, bool saturates) const {
  const int unused = bits_ - 1 - exponent_ - fraction_;
  if (std::isnan(value)) return low_bits(~uint64_t{0}, exponent_ + fraction_) << unused;
  if (mode == Rounding::nearest && !saturates && fraction_ == 23)
    return std::bit_cast<uint32_t>(static_cast<float>(value));
  uint64_t magnitude = value == 0 ? 0 : largest_ + 1;
  if (value != 0 && !std::isinf(value)) {
    const int exponent = std::clamp(std::ilogb(value), 1 - bias(), bias() + 2);
    const Real units = std::abs(round_to_integer(std::ldexp(value, fraction_ - exponent), mode));
    magnitude = (static_cast<uint64_t>(exponent + bias() - 1) << fraction_) +
                static_cast<uint64_t>(std::min(units, std::ldexp(Real{2}, fraction_)));
    saturates |= mode == Rounding::zero || mode == (value < 0 ? Rounding::up : Rounding::down);
  }
  magnitude = std::min(magnitude, saturates ? largest_ : largest_ + 1);
  return (std::signbit(value) ? uint64_t{1} << (bits_ - 1) : 0) | magnitude << unused;
}

Real Format::flushed(Real value) const {
  return value != 0 && std::isfinite(value) && std::ilogb(value) < 1 - bias() ? std::copysign(Real{0}, value) : value;
}

}  // namespace ptx

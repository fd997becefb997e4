// PTX's floating-point formats, by way of long double, which holds each of their numbers and every integer.
#pragma once

#include "module.h"

namespace ptx {

using Real = long double;

enum class Rounding { nearest, zero, down, up, away };
// `rz` and `rzi` are the same here.
Rounding rounding_of(const Instruction& in);
Real round_to_integer(Real value, Rounding mode);

class Format {
 public:
  explicit Format(const Type& type);

  int bits() const { return bits_; }
  Real decode(uint64_t bits) const;
  uint64_t encode(Real value, Rounding mode = Rounding::nearest, bool saturates = false) const;
  // Zero for a subnormal number.
  Real flushed(Real value) const;

 private:
  int bias() const { return (1 << (exponent_ - 1)) - 1; }

  int bits_, exponent_ = 0, fraction_ = 0;
  // Of the largest finite magnitude.
  uint64_t largest_ = 0;
  bool has_infinity_ = true;
};

}  // namespace ptx

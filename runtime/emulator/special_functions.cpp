// The functions of CUDA's mathematical library that the C library lacks. Each is computed in long double.
#include <tile2cu/emulator/math.h>

#include <cmath>
#include <numbers>

namespace tile2cu::emulator {
namespace {

constexpr long double kLongPi = std::numbers::pi_v<long double>;
constexpr long double kInverseRootOfPi = std::numbers::inv_sqrtpi_v<long double>;
// The functions below are concave, so Newton's method converges from any start. This is more than it needs.
constexpr int kNewtonSteps = 10;

long double slope_of_erf(long double x) { return 2 * kInverseRootOfPi * std::exp(-x * x); }

}  // namespace

// The argument is reduced exactly, so zeros are exact.
double sin_pi(double x) {
  const long double turn = std::remainder(x, 2.0);
  const long double near = std::abs(turn) > 0.5L ? std::copysign(1.0L, turn) - turn : turn;
  return near == 0 ? std::copysign(0.0, x) : static_cast<double>(std::sin(kLongPi * near));
}

double cos_pi(double x) { return static_cast<double>(std::sin(kLongPi * (0.5L - std::abs(std::remainder(x, 2.0))))); }

double inverse_erf(double x) {
  if (std::abs(x) > 0.5) return std::copysign(inverse_erfc(1 - std::abs(x)), x);
  long double root = x;
  for (int step = 0; step < kNewtonSteps; ++step) root -= (std::erf(root) - x) / slope_of_erf(root);
  return static_cast<double>(root);
}

double inverse_erfc(double x) {
  if (x > 1.5) return -inverse_erfc(2 - x);
  if (x >= 0.5) return inverse_erf(1 - x);
  long double root = std::sqrt(-std::log(static_cast<long double>(x)));
  for (int step = 0; step < kNewtonSteps && x > 0; ++step) {
    const long double value = std::erfc(root);
    root += std::log(value / x) * value / slope_of_erf(root);
  }
  return static_cast<double>(root);
}

double scaled_erfc(double x) {
  constexpr double kAsymptoticFrom = 25;
  constexpr int kTerms = 10;
  const long double wide = x;
  if (x < kAsymptoticFrom) return static_cast<double>(std::exp(wide * wide) * std::erfc(wide));
  long double series = 1;
  for (int term = kTerms; term > 0; --term) series = 1 - series * (2 * term - 1) / (2 * wide * wide);
  return static_cast<double>(series * kInverseRootOfPi / wide);
}

double normal_cdf(double x) { return static_cast<double>(std::erfc(-x / std::numbers::sqrt2_v<long double>) / 2); }

double bessel_i(int order, double x) {
  // The library throws for a negative argument, and for one that is far beyond the overflow.
  constexpr long double kOverflowsFrom = 720;
  const long double magnitude = std::abs(x);
  const double value =
      magnitude > kOverflowsFrom ? HUGE_VAL : static_cast<double>(std::cyl_bessel_il(order, magnitude));
  return order % 2 == 0 ? value : std::copysign(value, x);
}

}  // namespace tile2cu::emulator

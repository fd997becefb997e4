// Jumps become flags and loops take one of two forms; neither may change what runs.
#include <climits>

#include "same_as_host.h"

namespace ct = cuda::tiles;

CASE(EarlyReturns) {
  if (x == 0) return -1;
  int y = x * 3;
  if (x < 4) {
    if (x == 2) return 20;
    y += 100;
  } else if (x > 10) {
    return y;
  }
  if (x % 2 == 0) {
    y -= 1;
  } else {
    return -y;
  }
  return y + 1000;
}

CASE(BreakAndContinue) {
  int sum = 0;
  for (int i = 0; i < 9; ++i) {
    if (i == x) continue;
    for (int j = 0; j <= i; ++j) {
      if (j + i > x + 3) break;
      if (j % 3 == 1) continue;
      sum += i * 10 + j;
    }
    if (sum > 30 * x) break;
    ++sum;
  }
  return sum;
}

CASE(ReturnFromLoops) {
  for (int i = 1; i < 5; ++i) {
    int j = 0;
    while (j < 4) {
      if (i * j == x) return i * 100 + j;
      ++j;
    }
    if (i + 7 == x) return -i;
  }
  return 7777;
}

CASE(WhileAndDo) {
  int steps = 0, n = x + 1;
  while (n != 1) {
    n = n % 2 ? 3 * n + 1 : n / 2;
    ++steps;
  }
  do {
    steps += 100;
    if (x == 3) continue;
    if (x == 5) break;
    steps += 1000;
  } while (++n < x / 2);
  do {
    if (x == 4) break;
    steps *= 2;
  } while (false);
  while (const int left = x--) steps += left;
  for (;;) {
    if (++n > 6) break;
    steps += n;
  }
  return steps + x;
}

CASE(CounterAfterLoop) {
  int i = 2, last = -1;
  for (; i <= x; i += 3) last = i;
  unsigned wide = 0;
  for (int k = x; k < size_t{20}; k += 4U) wide += k;
  return i * 100000 + last * 1000 + wide;
}

CASE(LoopsThatDoNotCount) {
  int sum = 0, bound = x;
  for (int i = 0; i < bound; ++i) bound = 4, sum += 1;
  for (int i = 0; i < x; ++i) {
    if (i % 4 == 1) i += 2;
    sum += 10 * i;
  }
  for (int i = 0, step = 1; i < x; i += step) step += i;
  for (unsigned i = x; i < 13U; i += -1) sum += 1000;
  const int direction = x % 2 ? 1 : -1;
  for (unsigned i = x; i < 13U; i += direction) sum += 3000;
  for (unsigned char i = x; i < 250; i += 101) sum += 7;
  for (int i = x; i > 0; i -= 5) sum += i;
  int tests = 0;
  for (int i = 0; ++tests, i < x; ++i) sum += tests;
  const auto shrink = [&] { --bound; };
  for (int i = 0; i < bound; ++i) shrink();
  return sum * 100 + bound + tests;
}

CASE(Ranges) {
  long long sum = 0;
  for (const auto& i : ct::irange(1, x, 3)) sum += i;
  for (long long i : ct::irange(x, 9)) sum += i << 4;
  for (int i : ct::irange(0, x)) {
    i *= 2;
    if (i == 4) continue;
    sum += i * 1000;
  }
  for (int i : ct::irange(INT_MAX - x, INT_MAX, 5)) {
    if (i == INT_MAX - 7) break;
    sum += 1000000;
  }
  for (int i : ct::irange(2, x)) {
    if (i * i > x + 5) return -sum;
    ++sum;
  }
  return sum;
}

CASE(Switches) {
  int y = 0;
  switch (x) {
    case 0:
      y += 1;
      [[fallthrough]];
    case 1:
    case 7:
      y += 10;
      break;
    default:
      int doubled;
      doubled = 2 * x;
      y += doubled;
      if (x == 9) break;
      [[fallthrough]];
    case 3:
      doubled = 5;
      y += 100 * doubled;
      break;
    case 4: {
      return -4;
    }
  }
  for (int i = 0; i < x; ++i) {
    switch (i % 4) {
      case 0:
        continue;
      case 1:
        switch (x) {
          case 6:
            continue;
          case 11:
            return -y;
        }
        break;
      case 2:
        for (int j = 0; j < 3; ++j) {
          if (j == 1) break;
          y += 7;
        }
    }
    y += 1000;
  }
  return y;
}

CASE(ShortCircuits) {
  int calls = 0;
  const auto note = [&](bool result) { return ++calls, result; };
  const bool a = x > 2 && note(x < 8), b = note(x % 2 == 0) || note(x == 5);
  const int quotient = x != 0 && 24 / x > 3 ? 24 % x : note(true) ? -1 : -2;
  int low = 1, high = 2;
  (x > 6 ? high : low) += 10;
  return a + 2 * b + 10 * calls + 100 * quotient + 10000 * low + 1000000 * high;
}

CASE(CarriedTogether) {
  int a = 0, b = 1, unchanged = x, written = -1;
  for (int i = 0; i < x; ++i) {
    const int sum = a + b;
    a = b;
    b = sum;
    for (int j = 0; j < i % 3; ++j) written = unchanged;
  }
  return a * 10000 + b * 10 + written;
}

int main() {
  same_as_host<EarlyReturns, BreakAndContinue, ReturnFromLoops, WhileAndDo, CounterAfterLoop, LoopsThatDoNotCount,
               Ranges, Switches, ShortCircuits, CarriedTogether>();
  return expect::finish("control_flow");
}

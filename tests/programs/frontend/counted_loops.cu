// Loops that only a counter ends become counted ones, which must run the same iterations.
#include <climits>

#include "same_as_host.h"

CASE(BreakFirst) {
  long long sum = 1;
  for (int step = 0;; ++step) {
    const int first = step * 3;
    if (first >= x - 2) break;
    sum = sum * 3 + first;
  }
  return sum;
}

CASE(BreakAndBound) {
  long long sum = 1;
  for (int k = -3; k < 2 * x - 5; k += 4) {
    if (k > 14 - x) break;
    sum = sum * 5 + k;
  }
  return sum;
}

CASE(BreakBetween) {
  long long sum = 1;
  for (int k = x; k <= 9; k += 2) {
    sum = sum * 3 + k;
    if (2 * k + 1 > 3 * x || k >= 8) break;
    sum += 100;
  }
  return sum;
}

CASE(AtLeastOnce) {
  long long sum = 1, k = 4;
  do {
    sum = sum * 2 + k;
    k += 3;
  } while (k < x);
  return sum;
}

CASE(StepInside) {
  long long sum = 1;
  int k = x - 4;
  while (true) {
    if (5 <= k) break;
    sum = sum * 2 + k;
    k += 2;
  }
  return sum;
}

CASE(UpToTheLargest) {
  long long sum = 0;
  const int last = INT_MAX - x % 3;
  for (int k = INT_MAX - 4;;) {
    sum += k;
    if (k >= last) break;
    ++k;
  }
  return sum;
}

CASE(CountsDown) {
  long long sum = 1;
  int left = x - 2;
  while (left > 0) {
    sum = sum * 3 + left;
    left -= 4;
  }
  for (int k = 9 - x;; k -= 2) {
    sum = sum * 2 + k;
    if (3 * k <= x - 9) break;
  }
  return sum;
}

CASE(FallsAcrossAllInts) {
  long long sum = 0;
  for (int k = INT_MAX - x;; k -= 1 << 24) {
    if (k < INT_MIN + (1 << 25) + x) break;
    sum += k % 1000;
  }
  return sum;
}

CASE(CounterIsUsed) {
  int k = 0;
  while (k * 2 < x) k += 2;
  return k;
}

CASE(DividesOnlyInside) {
  long long sum = 0;
  const int parts = x % 4;
  for (int k = 0; k < parts; ++k) sum += (x - 7) / parts + k;
  for (int k = 0; k < 3; ++k) {
    if (parts != 0) sum += 100 % parts + 50u / unsigned(parts);
  }
  return sum;
}

int main() {
  same_as_host<BreakFirst, BreakAndBound, BreakBetween, AtLeastOnce, StepInside, UpToTheLargest, CountsDown,
               FallsAcrossAllInts, CounterIsUsed, DividesOnlyInside>();
  return expect::finish("counted_loops");
}

// C++'s rules for the bytes, the lives and the order of objects, held against the host compiler.
#include <array>
#include <cstdint>
#include <cstring>
#include <cuda/std/cstring>
#include <new>

#include "same_as_host.h"

struct Fields {
  unsigned low : 3;
  int middle : 11;
  unsigned : 2;
  bool flag : 1;
  enum Kind : unsigned { kA, kB, kC } kind : 2;
  unsigned : 0;
  long long wide : 41 = -5;
  char tail = 7;
};

BOTH constexpr long long digest(const Fields& f) {
  return f.low + 10 * f.middle + 100000 * f.flag + 1000000 * static_cast<int>(f.kind) + 3 * f.wide + f.tail;
}

CASE(BitFields) {
  constexpr Fields kStart{5, -9, true, Fields::kC};
  Fields all[3] = {kStart, {}, {1, 2, false, Fields::kB, -(1LL << 39), 2}};
  Fields& f = all[x % 3];
  const unsigned stored = (f.low = x + 3);
  f.middle -= 170 * x;
  f.flag ^= x & 2;
  f.wide += f.low++;
  auto [low, middle, flag, kind, wide, tail] = f;
  low += 6;
  return digest(all[0]) + 2 * digest(all[1]) + 3 * digest(all[2]) + stored + low + (f.low - 9 < 0) + middle;
}

union Word {
  uint32_t whole;
  uint8_t bytes[4];
  struct {
    uint32_t mantissa : 23, exponent : 8, sign : 1;
  } parts;
  float real;
};

BOTH inline Word word_of(float real) {
  Word word;
  word.real = real;
  return word;
}

CASE(Unions) {
  Word word = word_of(1.5F * x - 4), words[2] = {{0x01020304}, {0x05060708}};
  long long total = word.parts.exponent + word.bytes[x % 4] + word_of(x).parts.exponent;
  word.parts.sign ^= 1;
  word.bytes[x % 2] = 9;
  for (const uint8_t byte : word.bytes) total = 3 * total + byte;
  words[x % 2].bytes[x % 3] = 77;
  union {
    bool flag;
    uint8_t byte;
  } small{};
  small.byte = x;
  return total + word.whole + words[0].whole + 2LL * words[1].whole + small.byte;
}

struct Record {
  char tag;
  short count;
  int values[3];
};

CASE(BytesOfLocals) {
  int value = 0x01020304 * x;
  auto* bytes = reinterpret_cast<unsigned char*>(&value);
  bytes[x % 4] ^= 0x55;
  Record record, other{1, 2, {3, 4, 5}};
  memset(&record, x, sizeof record);
  memcpy(&record.values[1], bytes + 1, 3);
  cuda::std::memmove(other.values, other.values + 1, 2 * sizeof(int));
  alignas(Record) unsigned char room[sizeof(Record)];
  Record* placed = new (room) Record{other};
  placed->count += x;
  return 1LL * value + record.tag + record.count + record.values[1] + record.values[2] + other.values[0] +
         placed->count * placed->values[1] + (&bytes[3] - bytes);
}

CASE(LengthsAtRunTime) {
  int numbers[20] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13}, copy[20] = {};
  cuda::std::memmove(numbers + 2, numbers, x * sizeof(int));
  memcpy(copy, numbers, 3 * x);
  memset(numbers + 1, 1, x);
  long long total = 0;
  for (int i = 0; i < 20; ++i) total += (i + 1LL) * (numbers[i] + 2LL * copy[i]);
  return total;
}

CASE(WanderingPointers) {
  int a = 1, b = 2, *current = &a, *last = nullptr;
  for (int i = 0; i < x; ++i) {
    *current += 10 * i + (last ? *last : 0);
    last = current;
    current = i % 3 ? &a : &b;
  }
  constexpr int kOne = 1;
  const int* one = &kOne;
  return 1000 * a + b + (one == &kOne);
}

struct Log {
  long long steps = 0;
  BOTH int add(int step) {
    steps = steps * 7 % 1000000007 + step;
    return step;
  }
};

struct Noisy {
  Log& log;
  int id;
  BOTH Noisy(Log& to, int number) : log(to), id(number) { log.add(id); }
  BOTH Noisy(const Noisy& other) : log(other.log), id(other.id + 10) { log.add(id); }
  BOTH ~Noisy() { log.add(-id); }
  BOTH bool holds(bool truth) const { return log.add(truth); }
};

CASE(ConditionalTemporaries) {
  Log log;
  log.add((x > 2 && Noisy(log, 1).holds(x > 4) && Noisy(log, 2).holds(x > 6)) + 3);
  log.add(x % 2 ? Noisy(log, 3).id : x % 3 ? Noisy(log, 4).id : 0);
  for (int i = 0; i < x && Noisy(log, 5).holds(i < 3) && log.add(6); ++i) log.add(i);
  const Noisy& kept = x > 5 ? Noisy(log, 7) : Noisy(log, 8);
  return log.add(kept.id) + log.steps;
}

BOTH inline Noisy named(Log& log, int x) {
  Noisy result(log, 1);
  if (x > 8) return result;
  for (int i = 0; i < x; ++i) result.id += i;
  return result;
}

CASE(NamedResults) {
  Log log;
  {
    const Noisy made = named(log, x);
    log.add(made.id);
  }
  return log.steps;
}

struct Countdown {
  Log* log;
  int left, seen[2];
  BOTH ~Countdown() {
    while (left > 0) log->add(seen[left % 2] += left), --left;
  }
};
struct Holder {
  const Countdown inner;
};
// NOLINTNEXTLINE(performance-unnecessary-value-param): the copy is under test
BOTH inline void take(const Countdown /*countdown*/) {}

CASE(ConstInDestructors) {
  Log log;
  {
    const Countdown one{&log, x, {}}, two[2] = {{&log, x / 2, {}}, {&log, 3, {}}};
    const Holder holder{{&log, x, {1, 2}}};
    const Countdown& bound = Countdown{&log, x % 5, {}};
    take({&log, bound.left, {}});
  }
  return log.steps;
}

struct Sum {
  int value;
};
BOTH inline Sum& operator+=(Sum& sum, int more) { return sum.value += more, sum; }

CASE(EvaluationOrder) {
  Log log;
  Sum sums[3] = {};
  int numbers[3] = {4, 5, 6};
  sums[log.add(1)] += log.add(x);
  numbers[log.add(2)] = log.add(3) << log.add(4);
  const int picked = log.add(x % 3)[numbers + log.add(0)];
  const Record record{static_cast<char>(log.add(5)), 0, {log.add(6), log.add(7)}};
  return log.steps + sums[1].value + picked + record.values[1];
}

CASE(VolatileLocals) {
  volatile int count = 0;
  volatile float product = 0.1F * x;
  for (int i = 0; i < x; ++i) count = count + i;
  return count + static_cast<long long>(1e9F * (product - 0.1F * 7));
}

struct Base {
  int first = 1, second = first + 1;
  BOTH int twice() const { return 2 * second; }
};
struct Tag {};
struct Other {
  short third = 3;
};
struct Derived : Tag, Other, Base {
  int fourth = twice() + third;
  mutable int calls = 0;
  union {
    int number = 5;
    unsigned bits;
  };
};
enum class Small : signed char { kLow = -3, kHigh = 100 };

CASE(ClassesAndConversions) {
  const Derived given{{}, {static_cast<short>(x)}, {x}};
  Derived plain;
  Base* base = x % 2 ? &plain : nullptr;
  if (base) static_cast<Derived*>(base)->fourth += x;
  for (int i = 0; i < x; ++i) ++given.calls;
  const Base sliced = given;
  const auto small = static_cast<Small>(x * 30);
  unsigned char narrow = 250;
  narrow += x, narrow >>= 1;
  bool truth = x % 2;
  truth += 2;
  int scaled = x;
  scaled *= 1.5;
  return given.fourth + 10 * plain.fourth + given.calls + given.bits + sliced.second + (small < Small::kLow) + narrow +
         truth + scaled + (-x + 0U > 5) + static_cast<int>(small) / 7 % 4;
}

CASE(Tables) {
  static constexpr auto kRemainders = [] {
    std::array<unsigned, 256> table{};
    for (unsigned i = 0; i < 256; ++i) {
      table[i] = i;
      for (int bit = 0; bit < 8; ++bit) table[i] = (table[i] & 1) * 0xEDB88320 ^ table[i] >> 1;
    }
    return table;
  }();
  static constexpr const char* kNames[] = {"one", "three", "eleven"};
  unsigned check = ~0U;
  for (const char* next = kNames[x % 3]; *next != 0; ++next) check = kRemainders[(check ^ *next) & 255] ^ check >> 8;
  return check;
}

int main() {
  same_as_host<BitFields, Unions, BytesOfLocals, LengthsAtRunTime, WanderingPointers, ConditionalTemporaries,
               NamedResults, ConstInDestructors, EvaluationOrder, VolatileLocals, ClassesAndConversions, Tables>();
  return expect::finish("object_rules");
}

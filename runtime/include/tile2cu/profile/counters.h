// Counts what a launch does. A twin of the kernel, which writes nothing else, calls these in place of its accesses and
// its arithmetic.
#pragma once

#include <tile2cu/profile/timing.h>

#ifdef TILE2CU_ON_CPU
// The emulator runs one thread at a time, and must not take these for the program's accesses.
#define TILE2CU_COUNTER __attribute__((noinline, no_sanitize("thread")))
#else
#define TILE2CU_COUNTER __device__ __noinline__
#endif

namespace tile2cu::runtime::profile {

// What is known of a sector. A watched one was read by the twin itself, on the assumption that nothing writes it.
enum Mark : unsigned { kRead = 1, kWritten = 2, kWatched = 4 };

using Count = unsigned long long;

// Blocks add to different stripes, so as not to queue at one address.
struct alignas(128) Stripe {
  Count bytes[2], sectors[2], operations[kUnits];
  Count watched_and_written, lost;
};

constexpr unsigned kStripes = 256, kSectorBytes = 32, kSectorsInWord = 8, kPageWords = 128, kLongestSearch = 64;

// A hash table of the pages that were touched, with four bits for each of their sectors.
struct Counters {
  Stripe* stripes;
  Count* pages;
  unsigned* marks;
  unsigned page_bits;
};

static __device__ Counters counters;

#ifdef TILE2CU_ON_CPU
#define TILE2CU_COUNTER_STEP static inline __attribute__((no_sanitize("thread")))
TILE2CU_COUNTER_STEP void add_to(Count& total, Count amount) { total += amount; }
TILE2CU_COUNTER_STEP Count claim(Count& slot, Count key) { return slot == 0 ? slot = key : slot; }
TILE2CU_COUNTER_STEP unsigned set_bits(unsigned& word, unsigned bits) {
  const unsigned old = word;
  word |= bits;
  return old;
}
#else
#define TILE2CU_COUNTER_STEP static __device__ __forceinline__
// One addition for the lanes that are here with the same counter and amount.
TILE2CU_COUNTER_STEP void add_to(Count& total, Count amount) {
  const unsigned lanes = __match_any_sync(__match_any_sync(__activemask(), amount), reinterpret_cast<Count>(&total));
  if (threadIdx.x % 32 + 1 == __ffs(lanes)) atomicAdd(&total, amount * __popc(lanes));
}
TILE2CU_COUNTER_STEP Count claim(Count& slot, Count key) {
  Count owner = __ldcg(&slot);
  if (owner == 0) owner = atomicCAS(&slot, 0, key);
  return owner == 0 ? key : owner;
}
TILE2CU_COUNTER_STEP unsigned set_bits(unsigned& word, unsigned bits) {
  const unsigned seen = __ldcg(&word);
  return (seen & bits) == bits ? seen : atomicOr(&word, bits);
}
#endif

static TILE2CU_COUNTER void count_bytes(unsigned block, uintptr_t address, unsigned bytes, unsigned marks) {
  Stripe& stripe = counters.stripes[block % kStripes];
  if (marks & kRead) add_to(stripe.bytes[0], bytes);
  if (marks & kWritten) add_to(stripe.bytes[1], bytes);
  const Count sector = address / kSectorBytes, word = sector / kSectorsInWord, key = word / kPageWords + 1;
  Count slot = key * 0x9E3779B97F4A7C15 >> (64 - counters.page_bits);
  for (unsigned tries = 0; claim(counters.pages[slot], key) != key;
       slot = (slot + 1) % (Count{1} << counters.page_bits)) {
    if (++tries == kLongestSearch) return add_to(stripe.lost, 1);
  }
  const unsigned shift = sector % kSectorsInWord * 4;
  const unsigned old = set_bits(counters.marks[slot * kPageWords + word % kPageWords], marks << shift) >> shift;
  if (marks & ~old & kRead) add_to(stripe.sectors[0], 1);
  if (marks & ~old & kWritten) add_to(stripe.sectors[1], 1);
  if ((old | marks) & kWatched && (old | marks) & kWritten) add_to(stripe.watched_and_written, 1);
}

static TILE2CU_COUNTER void count_amount(unsigned block, int unit, Count amount) {
  add_to(counters.stripes[block % kStripes].operations[unit], amount);
}

template <unsigned Marks, class T>
TILE2CU_WRAPPER void count_access(T* element, bool is_accessed) {
  if (is_accessed) count_bytes(blockIdx.x + 17 * blockIdx.y, reinterpret_cast<uintptr_t>(element), sizeof(T), Marks);
}

template <Unit Which>
TILE2CU_WRAPPER void count_operations(int64_t amount) {
  count_amount(blockIdx.x + 17 * blockIdx.y, Which, amount);
}

struct Counted {
  Work work;
  // Null if the counts are right.
  const char* doubt = nullptr;
};

// The twin has no effect, so it can run again with a larger table.
static Counted count_work(cudaStream_t stream, const Action& twin) {
  static unsigned page_bits = 10;
  for (;; page_bits += 2) {
    const size_t pages = size_t{1} << page_bits;
    const size_t bytes = kStripes * sizeof(Stripe) + pages * (sizeof(Count) + kPageWords * sizeof(unsigned));
    const Scratch memory(bytes);
    auto* stripes = memory.as<Stripe>();
    if (stripes == nullptr) return {{}, "a launch for whose counters the device had no memory"};
    auto* keys = reinterpret_cast<Count*>(stripes + kStripes);
    const Counters fresh{stripes, keys, reinterpret_cast<unsigned*>(keys + pages), page_bits};
    cudaMemsetAsync(stripes, 0, bytes, stream);
    cudaMemcpyToSymbolAsync(counters, &fresh, sizeof(fresh), 0, cudaMemcpyHostToDevice, stream);
    twin();
    std::vector<Stripe> found(kStripes);
    cudaMemcpyAsync(found.data(), stripes, kStripes * sizeof(Stripe), cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(stream);
    if (std::any_of(found.begin(), found.end(), [](const Stripe& stripe) { return stripe.lost > 0; })) continue;

    Work work;
    for (const Stripe& stripe : found) {
      if (stripe.watched_and_written)
        return {{}, "a launch that overwrote what its addresses, masks or loops depend on"};
      work.read += stripe.bytes[0];
      work.written += stripe.bytes[1];
      work.distinct_read += stripe.sectors[0] * kSectorBytes;
      work.distinct_written += stripe.sectors[1] * kSectorBytes;
      for (int unit = 0; unit < kUnits; ++unit) work.operations[unit] += stripe.operations[unit];
    }
    return {work};
  }
}

}  // namespace tile2cu::runtime::profile

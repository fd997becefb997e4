#include "settings.h"

#include <tile2cu/emulator/calls.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "report.h"

namespace tile2cu::emulator {
namespace {

uint64_t number_in(const char* variable, uint64_t otherwise) {
  const char* text = std::getenv(variable);
  if (text == nullptr || *text == '\0') return otherwise;
  char* end = nullptr;
  const uint64_t number = std::strtoull(text, &end, 10);
  if (*end != '\0') fail(format("%s must be a number, not '%s'", variable, text));
  return number;
}

}  // namespace

constinit Settings settings;

size_t Settings::shared_limit() const {
  constexpr size_t kKiB = 1024;
  if (arch == 800 || arch == 870) return 163 * kKiB;
  return arch >= 900 && arch < 1200 ? 227 * kKiB : 99 * kKiB;
}

int Settings::blocks_per_multiprocessor(int threads, size_t shared_bytes) const {
  if (threads < 1 || threads > kMaxThreadsPerBlock) return 0;
  constexpr size_t kReservedBytes = 1024;
  const size_t fitting = (shared_limit() + kReservedBytes) / (shared_bytes + kReservedBytes);
  return static_cast<int>(std::min<size_t>(fitting, kMaxBlocksPerMultiprocessor));
}

int Settings::resident_clusters(int threads, size_t shared_bytes, int cluster_size) const {
  const int blocks = kMultiprocessors * blocks_per_multiprocessor(threads, shared_bytes);
  return blocks == 0 ? 0 : std::max(1, blocks / cluster_size);
}

bool set_up(int arch, uint64_t seed) {
  settings.arch = static_cast<int>(number_in("TILE2CU_ARCH", arch));
  settings.seed = number_in("TILE2CU_SEED", seed);
  const char* checks = std::getenv("TILE2CU_CHECKS");
  settings.checks_wanted = checks == nullptr || std::string_view(checks) != "0";
  return true;
}

uint32_t random_below(uint32_t limit) {
  static uint64_t state = 0;
  state = state * 6364136223846793005U + (settings.seed * 0x9E3779B97F4A7C15U << 1 | 1);
  return static_cast<uint32_t>((state >> 32) * limit >> 32);
}

bool completes_early() {
  return settings.timing() == Timing::early || (settings.timing() == Timing::mixed && random_below(2) == 0);
}

}  // namespace tile2cu::emulator

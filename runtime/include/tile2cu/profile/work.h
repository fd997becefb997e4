// Times a launch, counts its bytes and operations, and holds them against the device's ceilings.
#pragma once

#include <tile2cu/hide_macros.h>

#include <tile2cu/profile/ceilings.h>
#include <tile2cu/profile/counters.h>

namespace tile2cu::runtime {

// The tag of the launcher of a kernel's counting twin.
template <class Tag>
struct Counting {};

namespace profile {

struct Twin {
  // What it leaves out; may be empty.
  const char* uncounted;
  // If it does not, launches with the same arguments do the same work.
  bool reads_memory;
  std::map<std::string, Counted> known;
};

template <class... Values>
std::string bytes_of(Values... values) {
  std::string bytes;
  const auto append = [&](const void* value, size_t size) { bytes.append(static_cast<const char*>(value), size); };
  (append(__builtin_addressof(values), sizeof(values)), ...);
  return bytes;
}

// The twin runs first, since it must see memory as the kernel will. Emptying L2 then removes its traces.
static void count_and_time_launch(const Subject& subject, cudaStream_t stream, const Action& launch, Twin& twin,
                                  const std::string& arguments, const Action& launch_twin) {
  constexpr size_t kMostRemembered = 1024;
  Counted counted;
  const auto count = [&] {
    if (twin.reads_memory || twin.known.size() > kMostRemembered) twin.known.clear();
    const auto [entry, is_new] = twin.known.try_emplace(arguments);
    if (is_new) entry->second = count_work(stream, launch_twin);
    counted = entry->second;
  };
  time_launch(subject, stream, launch, count, [&](Record& record) {
    record.add_work(counted.work, ceilings_for(counted.work, stream));
    if (counted.doubt || record.uncounted.empty()) record.uncounted = counted.doubt ? counted.doubt : twin.uncounted;
  });
}

}  // namespace profile
}  // namespace tile2cu::runtime

#include <tile2cu/restore_macros.h>

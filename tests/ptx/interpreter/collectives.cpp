// What the threads of a warp, a block or a cluster do together.
#include <device_launch_parameters.h>

#include <algorithm>
#include <bit>

#include "machine.h"

namespace ptx {
namespace {

Step decode_barrier(const Instruction& in) {
  if (in.has("warp")) return [mask = in.item(0)](Machine& m) { emulator::sync_warp(m.word(mask)); };
  if (in.has("cluster"))
    return in.has("wait") ? Step([](Machine& /*m*/) { emulator::sync_cluster(); }) : [](Machine& /*m*/) {};
  if (in.has("red")) {
    return [&in, is_all = in.has("and"), counts = in.has("popc")](Machine& m) {
      const int votes = emulator::sync_block(m.holds(in.operands.back()[0]) != is_all);
      m.set(in.item(0), counts ? votes : static_cast<int>((votes != 0) != is_all));
    };
  }
  if (in.operands.size() == 1) {
    return [number = in.item(0)](Machine& m) {
      if (m.word(number) == 0) return void(emulator::sync_block(false));
      emulator::sync_threads(m.integer(number), static_cast<int>(blockDim.x * blockDim.y * blockDim.z), {});
    };
  }
  return [number = in.item(0), threads = in.item(1),
          meet = in.has("arrive") ? emulator::arrive_threads : emulator::sync_threads](Machine& m) {
    meet(m.integer(number), m.integer(threads), {});
  };
}

Step decode_shuffle(const Instruction& in) {
  return [&in, mode = in.choice({"up", "down", "bfly", "idx"})](Machine& m) {
    uint64_t values[32] = {};
    emulator::exchange(m.word(in.item(4)), m.word(in.item(1)), values);
    const int lane = lane_number(), step = m.integer(in.item(2)) & 31, segment = m.integer(in.item(3)) >> 8 & 31;
    const int edge = (lane & segment) | (m.integer(in.item(3)) & 31 & ~segment);
    const int sources[] = {lane - step, lane + step, lane ^ step, (lane & segment) | (step & ~segment)};
    const bool is_inside = mode == 0 ? sources[mode] >= edge : sources[mode] <= edge;
    m.set(in.item(0), values[is_inside ? sources[mode] : lane]);
    if (in.operands[0].size() > 1) m.set(in.operands[0][1], is_inside ? 1 : 0);
  };
}

// `function` gets the values of the lanes that take part, with their bits.
template <class Function>
Step over_lanes(const Instruction& in, Function function) {
  return [&in, function, type = in.type(), is_vote = in.is("vote")](Machine& m) {
    uint64_t values[32] = {};
    const uint64_t own = is_vote ? static_cast<uint64_t>(m.holds(in.item(1))) : extended(m(in.item(1)), type);
    const uint32_t lanes = emulator::exchange(m.word(in.item(2)), own, values);
    m.set(in.item(0), function(own, lanes, values));
  };
}

uint32_t lanes_with(uint64_t wanted, uint32_t lanes, const uint64_t* values) {
  uint32_t found = 0;
  for (int lane = 0; lane < 32; ++lane) found |= values[lane] == wanted ? 1U << lane : 0;
  return found & lanes;
}

Step decode_vote(const Instruction& in) {
  return over_lanes(
      in, [mode = in.choice({"ballot", "any", "all", "uni"})](uint64_t, uint32_t lanes, const uint64_t* values) {
        const uint32_t votes = lanes_with(1, lanes, values);
        const uint32_t answers[] = {votes, votes != 0, votes == lanes,
                                    votes == 0 || votes == lanes};  // NOLINT(*-bool-conversion)
        return answers[mode];
      });
}

Step decode_reduction(const Instruction& in) {
  return over_lanes(in, [mode = in.choice({"add", "min", "max", "and", "or", "xor"})](uint64_t, uint32_t lanes,
                                                                                      const uint64_t* values) {
    auto total = static_cast<int64_t>(values[std::countr_zero(lanes)]);
    while ((lanes &= lanes - 1) != 0) {
      const auto next = static_cast<int64_t>(values[std::countr_zero(lanes)]);
      const int64_t results[] = {total + next, std::min(total, next), std::max(total, next),
                                 total & next, total | next,          total ^ next};
      total = results[mode];
    }
    return total;
  });
}

}  // namespace

Step decode_collective(const Instruction& in) {
  if (in.is("bar") || in.is("barrier")) return decode_barrier(in);
  if (in.is("shfl")) return decode_shuffle(in);
  if (in.is("vote")) return decode_vote(in);
  if (in.is("redux") && !in.type().is_floating()) return decode_reduction(in);
  if (in.is("match") && in.has("any")) return over_lanes(in, lanes_with);
  if (in.is("activemask")) return [d = in.item(0)](Machine& m) { m.set(d, emulator::active_mask()); };
  if (in.is("setmaxnreg"))
    return
        [count = in.item(0), grows = in.has("inc")](Machine& m) { emulator::set_registers(m.integer(count), grows); };
  if (!in.is("elect")) return nullptr;
  return [&in](Machine& m) {
    uint64_t values[32];
    const int leader = std::countr_zero(emulator::exchange(m.word(in.item(1)), 0, values));
    m.set(in.operands[0][0], leader);
    m.set(in.operands[0][1], lane_number() == leader ? 1 : 0);
  };
}

}  // namespace ptx

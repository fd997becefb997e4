// cp.async, TMA and mbarriers.
#include "grid.h"
#include "machine.h"

namespace ptx {
namespace {

int present_parity(const void* barrier) {
  using emulator::SharedWindow;
  const auto& barriers = SharedWindow::owner_of(barrier)->mbarriers;
  const auto found = barriers.find(SharedWindow::offset_of(barrier));
  return found == barriers.end() ? 0 : found->second.parity;
}

// A test for a phase waits for it here. The state that an arrival gives is its phase's parity.
Step decode_mbarrier(const Instruction& in) {
  const bool is_shared = names_shared(in);
  if (in.has("inval")) return [](Machine& /*m*/) {};
  if (in.has("init"))
    return [&in, is_shared](Machine& m) {
      emulator::mbarrier_init(m.pointer(in.item(0), is_shared), m.integer(in.item(1)));
    };
  if (in.has("try_wait") || in.has("test_wait")) {
    return [&in, is_shared](Machine& m) {
      emulator::mbarrier_wait(m.pointer(in.item(1), is_shared), m.integer(in.item(2)));
      m.set(in.item(0), 1);
    };
  }
  if (!in.has("arrive") || (in.operands.size() > 2) != in.has("expect_tx")) return nullptr;
  return [&in, is_shared](Machine& m) {
    void* barrier = m.pointer(in.item(1), is_shared);
    const int parity = present_parity(barrier);
    emulator::mbarrier_arrive(barrier, in.operands.size() > 2 ? m.integer(in.item(2)) : 0);
    m.set(in.item(0), parity);
  };
}

Step decode_tma(const Instruction& in) {
  const bool loads = in.has("mbarrier::complete_tx::bytes");
  const Operand& tensor = in.operands[loads ? 1 : 0];
  if (!in.has(std::to_string(tensor.size() - 1) + "d")) return nullptr;
  return [&in, &tensor, loads, multicasts = in.has("multicast::cluster"), is_in_pair = in.has("cta_group::2"),
          adds = in.has("reduce")](Machine& m) {
    const auto& map = *reinterpret_cast<const emulator::TensorMap*>(m.pointer(tensor[0], false));
    emulator::Coordinates start{static_cast<uint32_t>(tensor.size() - 1), {}};
    for (size_t i = 1; i < tensor.size(); ++i) start.values[i - 1] = m.integer(tensor[i]);
    void* box = m.pointer(in.item(loads ? 0 : 1), true);
    if (!loads) return (adds ? emulator::tma_add : emulator::tma_store)(map, box, start);
    void* barrier = m.pointer(in.item(2), true);
    if (multicasts) return emulator::tma_multicast(box, map, barrier, m.word(in.item(3)), start);
    (is_in_pair ? emulator::tma_load_in_pair : emulator::tma_load)(box, map, barrier, start);
  };
}

Step decode_bulk(const Instruction& in) {
  if (in.has("tensor")) return !in.has("reduce") || in.has("add") ? decode_tma(in) : nullptr;
  if (in.has("commit_group")) return [](Machine& /*m*/) { emulator::tma_store_commit(); };
  if (!in.has("wait_group")) return nullptr;
  if (in.has("read")) return [pending = in.item(0)](Machine& m) { emulator::tma_store_wait(m.integer(pending)); };
  return in.item(0).offset == 0 ? Step([](Machine& /*m*/) { emulator::tma_store_finish(); }) : nullptr;
}

}  // namespace

Step decode_copy(const Instruction& in) {
  if (in.is("mbarrier")) return decode_mbarrier(in);
  if (!in.is("cp")) return nullptr;
  if (in.has("bulk")) return decode_bulk(in);
  if (in.has("commit_group")) return [](Machine& /*m*/) { emulator::copy_commit(); };
  if (in.has("wait_group")) return [pending = in.item(0)](Machine& m) { emulator::copy_wait(m.integer(pending)); };
  if (in.has("mbarrier")) {
    return in.has("noinc") ? nullptr : Step([barrier = in.item(0)](Machine& m) {
      emulator::mbarrier_await_copies(m.pointer(barrier, true));
    });
  }
  const size_t given = in.operands.size() - (in.has("L2::cache_hint") ? 1 : 0);
  return [&in, source_bytes = in.item(given - 1)](Machine& m) {
    emulator::copy_async(m.pointer(in.item(0), true), m.pointer(in.item(1), false), m.integer(in.item(2)),
                         m.integer(source_bytes));
  };
}

}  // namespace ptx

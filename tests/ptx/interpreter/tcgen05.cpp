// Tensor memory and the products in it.
#include "machine.h"

namespace ptx {
namespace {

using emulator::ProductKind;
using emulator::TensorTransfer;

Step decode_transfer(const Instruction& in) {
  const bool loads = in.has("ld");
  const Operand& list = loads ? in.operands.front() : in.operands.back();
  const size_t address = loads ? 1 : 0;
  const int shape = in.choice({"32x32b", "16x32bx2", "16x64b", "16x128b", "16x256b"});
  constexpr int kRegistersOfShape[] = {1, 1, 1, 2, 4};
  if (shape < 0 || in.has("red") ||
      static_cast<int>(list.size()) != kRegistersOfShape[shape] * number_in(in.after("x")))
    return nullptr;
  const TensorTransfer transfer{static_cast<TensorTransfer::Shape>(shape), static_cast<int>(list.size()),
                                in.has("pack::16b") || in.has("unpack::16b"),
                                in.has("16x32bx2") ? static_cast<int>(in.item(address + 1).offset) : 0};
  return [=, &list, place = in.item(address)](Machine& m) {
    uint32_t words[128];
    m.gather(list, words);
    if (!loads) return emulator::tensor_store(m.word(place), words, transfer);
    emulator::tensor_load(words, m.word(place), transfer, true);
    m.scatter(list, words);
  };
}

Step decode_tensor_mma(const Instruction& in, int blocks) {
  const int kind =
      in.choice({"kind::f16", "kind::tf32", "kind::f8f6f4", "kind::mxf4", "kind::mxf8f6f4", "kind::mxf4nvf4"});
  const bool is_scaled = in.has("block_scale");
  if (kind < 0 || in.has("sp") || in.has("ws") || in.operands.size() != (is_scaled ? 7 : 5)) return nullptr;
  const auto size = static_cast<ProductKind>(kind > 3 ? kind - 2 : kind);
  const int block = in.has("block16") ? 16 : 32;
  const int spelt = number_in(in.after("scale_vec::"));
  const int scales = !is_scaled ? 0 : spelt != 0 ? spelt : (size == ProductKind::f4 ? 64 : 32) / block;
  return [=, &in](Machine& m) {
    const bool is_a_in_tensor_memory = in.operands[1].is_address;
    emulator::tensor_mma({size, blocks, m.word(in.item(0)), is_a_in_tensor_memory ? m.word(in.item(1)) : m(in.item(1)),
                          is_a_in_tensor_memory, m(in.item(2)), m.word(in.item(3)), m.holds(in.operands.back()[0]),
                          scales, is_scaled ? m.word(in.item(4)) : 0, is_scaled ? m.word(in.item(5)) : 0});
  };
}

template <void Function()>
void without_operands(Machine& /*m*/) {
  Function();
}

}  // namespace

Step decode_tcgen05(const Instruction& in) {
  if (!in.is("tcgen05")) return nullptr;
  const int blocks = number_in(in.after("cta_group::"));
  if (in.has("ld") || in.has("st")) return decode_transfer(in);
  if (in.has("mma")) return decode_tensor_mma(in, blocks);
  if (in.has("wait::ld")) return without_operands<emulator::tensor_wait_loads>;
  if (in.has("wait::st")) return without_operands<emulator::tensor_wait_stores>;
  if (in.has("fence::before_thread_sync")) return without_operands<emulator::tensor_fence_before_sync>;
  if (in.has("fence::after_thread_sync")) return without_operands<emulator::tensor_fence_after_sync>;
  if (in.has("relinquish_alloc_permit")) return [=](Machine& /*m*/) { emulator::tensor_relinquish(blocks); };
  const Item first = in.item(0), second = in.operands.size() > 1 ? in.item(1) : Item();
  // Without a state space the address is generic, and the card takes a bare shared one too.
  const auto place = [first](const Machine& m) {
    return m(first) >> 40 != 0 && m(first) >> 47 == 0 ? m.pointer(first, false) : m.pointer(first, true);
  };
  if (in.has("alloc")) return [=](Machine& m) { emulator::tensor_allocate(place(m), m.integer(second), blocks); };
  if (in.has("dealloc")) return [=](Machine& m) { emulator::tensor_free(m.word(first), m.integer(second), blocks); };
  if (in.has("commit")) return [=](Machine& m) { emulator::tensor_commit(place(m), blocks, m.word(second)); };
  if (in.has("cp") && in.has("32x128b") && in.has("warpx4"))
    return [=](Machine& m) { emulator::tensor_copy_scales(m.word(first), m(second), blocks); };
  return nullptr;
}

}  // namespace ptx

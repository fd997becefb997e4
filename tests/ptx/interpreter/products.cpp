// ldmatrix, stmatrix, mma.sync and wgmma. Registers get their results at once: nvcc's PTX copies them while they are in
// flight, and leaves it to ptxas to undo that.
#include <bit>
#include <cmath>

#include "machine.h"

namespace ptx {
namespace {

using emulator::Major;

emulator::Operand operand_type(const Type& type) {
  constexpr std::string_view kNames[] = {"f16", "bf16", "tf32", "e4m3", "e5m2", "s8", "u8", "e2m1"};
  const auto* found = std::ranges::find(kNames, type.name);
  if (found == std::end(kNames)) refuse("no products of " + std::string(type.name));
  return type.name == "e2m1" ? emulator::Operand::u8 : static_cast<emulator::Operand>(found - kNames);
}

Step decode_matrices(const Instruction& in) {
  if (!in.has("m8n8")) return nullptr;
  const bool loads = in.is("ldmatrix");
  return [=, &list = in.operands[loads ? 0 : 1], row = in.item(loads ? 1 : 0), is_shared = names_shared(in),
          is_transposed = in.has("trans")](Machine& m) {
    uint32_t words[4];
    const int count = static_cast<int>(list.size());
    m.gather(list, words);
    if (!loads) return emulator::store_matrices(m.pointer(row, is_shared), words, count, is_transposed);
    emulator::load_matrices(words, m.pointer(row, is_shared), count, is_transposed);
    m.scatter(list, words);
  };
}

// A lane has A's elements of row `lane / 4`, and 8 below; and B's of that column. Each is at k = `lane % 4`, plus 4.
void multiply_doubles(Machine& m, const Instruction& in) {
  const Operand &sums = in.operands[0], &a = in.operands[1], &b = in.operands[2];
  uint64_t left[4][32], right[2][32];
  for (size_t i = 0; i < a.size(); ++i) emulator::exchange(~0U, m(a[i]), left[i]);
  for (size_t i = 0; i < b.size(); ++i) emulator::exchange(~0U, m(b[i]), right[i]);
  const size_t lane = lane_number(), halves = sums.size() / 2;
  double results[4];
  for (size_t i = 0; i < sums.size(); ++i) {
    results[i] = std::bit_cast<double>(m(in.operands[3][i]));
    for (size_t k = 0; k < 4 * b.size(); ++k) {
      results[i] = std::fma(std::bit_cast<double>(left[k / 4 * halves + i / 2][lane / 4 * 4 + k % 4]),
                            std::bit_cast<double>(right[k / 4][(lane % 4 * 2 + i % 2) * 4 + k % 4]), results[i]);
    }
  }
  for (size_t i = 0; i < sums.size(); ++i) m.set(sums[i], std::bit_cast<uint64_t>(results[i]));
}

Step decode_mma(const Instruction& in) {
  if (in.has("f64")) return [&in](Machine& m) { multiply_doubles(m, in); };
  const Type first = in.type(1);
  if (!in.has("m16n8k" + std::to_string(256 / first.bits)) || in.type(0).bits != 32) return nullptr;
  const auto type_a = operand_type(first), type_b = operand_type(in.type(2));
  const auto kind = first.bits == 4 ? emulator::ProductKind::f4 : emulator::ProductKind::f8;
  return [=, &in, scales = number_in(in.after("scale_vec::")), are_powers = in.has("ue8m0"),
          is_scaled = in.has("block_scale")](Machine& m) {
    uint32_t sums[4], a[4], b[2];
    m.gather(in.operands[1], a);
    m.gather(in.operands[2], b);
    m.gather(in.operands[3], sums);
    const auto scaled = [&](const uint32_t* fragment, emulator::Operand type, int operand) {
      const Operand& selector = in.operands[operand + 1];
      return emulator::ScaledOperand{fragment, type, m.word(in.item(operand)), m.integer(selector[0]) & 0xFFFF,
                                     m.integer(selector[1]) & 0xFFFF};
    };
    if (is_scaled) {
      emulator::mma_sync_scaled(reinterpret_cast<float*>(sums), kind, scales, are_powers, scaled(a, type_a, 4),
                                scaled(b, type_b, 6));
    } else {
      emulator::mma_sync(sums, a, b, type_a, type_b);
    }
    m.scatter(in.operands[0], sums);
  };
}

Step decode_wgmma(const Instruction& in) {
  if (in.has("fence")) return [](Machine& /*m*/) { emulator::wgmma_fence(); };
  if (in.has("commit_group")) return [](Machine& /*m*/) { emulator::wgmma_commit(); };
  if (in.has("wait_group")) return [pending = in.item(0)](Machine& m) { emulator::wgmma_wait(m.integer(pending)); };
  const bool is_a_in_registers = in.operands[1].size() > 1;
  const int columns = number_in(in.after("m64n")), bits = in.type(1).bits;
  const auto major = [&](size_t from_end) {
    return bits == 16 && in.item(in.operands.size() - from_end).offset != 0 ? Major::mn : Major::k;
  };
  for (size_t sign = 4; sign < std::min<size_t>(in.operands.size(), 6); ++sign) {
    if (in.item(sign).offset != 1) return nullptr;
  }
  if (in.operands[0].size() != static_cast<size_t>(columns) / 2) return nullptr;
  const emulator::WgmmaForm form{
      columns, operand_type(in.type(1)), operand_type(in.type(2)), is_a_in_registers ? Major::k : major(2), major(1),
      true};
  return [=, &in](Machine& m) {
    uint32_t sums[128], a[4];
    m.gather(in.operands[0], sums);
    m.gather(in.operands[1], a);
    emulator::wgmma(form, sums, is_a_in_registers ? a : nullptr, is_a_in_registers ? 0 : m(in.item(1)), m(in.item(2)),
                    m.holds(in.item(3)));
    m.scatter(in.operands[0], sums);
  };
}

}  // namespace

Step decode_product(const Instruction& in) {
  if (in.is("ldmatrix") || in.is("stmatrix")) return decode_matrices(in);
  if (in.is("mma")) return decode_mma(in);
  return in.is("wgmma") ? decode_wgmma(in) : nullptr;
}

}  // namespace ptx

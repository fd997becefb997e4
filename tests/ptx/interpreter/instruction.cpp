#include <algorithm>
#include <charconv>

#include "module.h"
#include "report.h"

namespace ptx {
namespace {

Type type_named(std::string_view word) {
  if (word == "pred") return {'p', 1, 1, word};
  const int count = word.ends_with("x2") ? 2 : 1;
  if (count == 2) word.remove_suffix(2);
  constexpr std::pair<std::string_view, int> kFloats[] = {{"bf16", 16}, {"tf32", 32}, {"e4m3", 8},
                                                          {"e5m2", 8},  {"e2m1", 4},  {"ue8m0", 8}};
  for (const auto& [name, bits] : kFloats) {
    if (word == name) return {'f', bits, count, word};
  }
  const bool is_plain = word.size() > 1 && word.find_first_not_of("busf") == 1 &&
                        word.find_first_not_of("0123456789", 1) == std::string_view::npos;
  return is_plain ? Type{word[0], number_in(word.substr(1)), count, word} : Type();
}

}  // namespace

void refuse(const std::string& what) { tile2cu::emulator::fail("PTX: " + what); }

int number_in(std::string_view text) {
  int number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

bool Instruction::has(std::string_view modifier) const {
  return std::find(words.begin() + 1, words.end(), modifier) != words.end();
}

int Instruction::choice(std::initializer_list<std::string_view> choices, int otherwise) const {
  const auto* found = std::ranges::find_if(choices, [&](std::string_view each) { return has(each); });
  return found == choices.end() ? otherwise : static_cast<int>(found - choices.begin());
}

std::string_view Instruction::after(std::string_view prefix) const {
  const auto found = std::find_if(words.begin() + 1, words.end(), [&](auto word) { return word.starts_with(prefix); });
  return found == words.end() ? std::string_view() : found->substr(prefix.size());
}

Type Instruction::type(int position) const {
  Type last;
  for (const std::string_view word : words) {
    const Type each = type_named(word);
    if (each.kind == 0) continue;
    if (position-- == 0) return each;
    last = each;
  }
  return last;
}

std::string Instruction::name() const { return {words.front().begin(), words.back().end()}; }

}  // namespace ptx

// A PTX file, parsed.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ptx {

struct Machine;
using Step = std::function<void(Machine&)>;

// A register plus a constant. Register 0 holds zero, and names other than registers' get one too.
struct Item {
  int reg = 0;
  uint64_t offset = 0;
  bool is_negated = false;
  // Of a parameter.
  size_t bytes = 0;
};

// Vectors, lists and `a|b` have several items.
struct Operand : std::vector<Item> {
  bool is_address = false;
};

struct Type {
  // 'b', 'u', 's', 'f' or 'p'; 0 for none.
  char kind = 0;
  // Of one number, of which a register holds `count`.
  int bits = 0, count = 1;
  // Without the `x2`.
  std::string_view name;

  bool is_signed() const { return kind == 's'; }
  bool is_floating() const { return kind == 'f'; }
};

struct Instruction {
  int line = 0;
  // The opcode, and then each modifier.
  std::vector<std::string_view> words;
  Item guard{.offset = 1};
  std::vector<Operand> operands;
  std::string_view callee;
  // Made when it is first reached, so only what runs must be known.
  Step step;

  bool is(std::string_view opcode) const { return words[0] == opcode; }
  bool has(std::string_view modifier) const;
  // The position in `choices` of the first that it has, or `otherwise`.
  int choice(std::initializer_list<std::string_view> choices, int otherwise = -1) const;
  // What follows `prefix` in the modifier that starts with it.
  std::string_view after(std::string_view prefix) const;
  // Counted among the modifiers that are types; -1 for the last.
  Type type(int position = -1) const;
  const Item& item(size_t operand) const { return operands.at(operand).at(0); }
  std::string name() const;
};

struct Variable {
  enum class Space { frame, parameter, shared, global };

  Space space = Space::frame;
  std::string_view name;
  size_t bytes = 0, alignment = 1;
  // In its function's frame or parameters.
  size_t offset = 0;
  std::vector<char> initial;
  // Of a global one, once it is loaded.
  char* address = nullptr;
};

struct Function {
  std::string_view name;
  bool is_kernel = false;
  int most_threads = 1024;
  std::vector<Variable*> parameters, results;
  size_t parameter_bytes = 0, frame_bytes = 0;
  std::vector<Instruction> body;
  int registers = 1;
  // The registers that hold a value from the start.
  std::vector<std::pair<int, const Variable*>> addresses;
  std::vector<std::pair<int, std::string_view>> special_registers;
};

// Its names are views of `text`, so it stays where it is.
struct Module {
  explicit Module(std::string source);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  std::string text;
  // As in __CUDA_ARCH__.
  int arch = 0;
  std::deque<Variable> variables;
  std::map<std::string_view, Function> functions;
};

[[noreturn]] void refuse(const std::string& what);
int number_in(std::string_view text);

}  // namespace ptx

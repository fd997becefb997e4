#include <algorithm>
#include <bit>
#include <cctype>
#include <cstring>
#include <unordered_map>

#include "module.h"

namespace ptx {
namespace {

class Tokens {
 public:
  explicit Tokens(std::string_view text) : text_(text) { take(); }

  std::string_view peek() const { return next_; }
  int line() const { return line_; }

  std::string_view take() {
    skip_blanks();
    size_t end = position_;
    while (end < text_.size() && continues_word(end)) ++end;
    if (end == position_ && end < text_.size()) ++end;
    const std::string_view token = text_.substr(position_, end - position_);
    position_ = end;
    return std::exchange(next_, token);
  }

  bool accept(std::string_view token) {
    if (next_ != token) return false;
    take();
    return true;
  }

  void skip_line() {
    position_ = std::min(text_.find('\n', position_), text_.size());
    take();
  }

  void skip_past(std::string_view token) {
    while (!next_.empty() && take() != token) {
    }
  }

 private:
  bool continues_word(size_t at) const {
    const char c = text_[at];
    if (c == ':') return text_[at - 1] == ':' || text_[at + 1] == ':';
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' || c == '%' || c == '.';
  }

  void skip_blanks() {
    for (; position_ < text_.size(); ++position_) {
      if (text_.substr(position_, 2) == "//") position_ = std::min(text_.find('\n', position_), text_.size() - 1);
      if (text_[position_] == '\n') ++line_;
      if (std::isspace(static_cast<unsigned char>(text_[position_])) == 0) return;
    }
  }

  std::string_view text_, next_;
  size_t position_ = 0;
  int line_ = 1;
};

bool is_number(std::string_view token) {
  return !token.empty() && std::isdigit(static_cast<unsigned char>(token[0])) != 0;
}

uint64_t value_of(std::string_view token) {
  const std::string text(token);
  if (text.size() > 2 && std::strchr("fFdD", text[1]) != nullptr) return std::stoull(text.substr(2), nullptr, 16);
  return text.find('.') == std::string::npos ? std::stoull(text, nullptr, 0) : std::bit_cast<uint32_t>(std::stof(text));
}

size_t reserve(size_t& used, const Variable& variable) {
  const size_t offset = (used + variable.alignment - 1) / variable.alignment * variable.alignment;
  used = offset + variable.bytes;
  return offset;
}

class Parser {
 public:
  explicit Parser(Module& module) : module_(module), tokens_(module.text) {}

  void run() {
    while (!tokens_.peek().empty()) {
      const std::string_view word = tokens_.peek();
      if (word == ".entry" || word == ".func") {
        read_function();
      } else if (word == ".global" || word == ".const" || word == ".shared") {
        read_variable();
      } else if (word == ".file" || word == ".section") {
        word == ".file" ? tokens_.skip_line() : tokens_.skip_past("}");
      } else if (tokens_.take() == ".target") {
        module_.arch = 10 * number_in(tokens_.take().substr(3));
      }
    }
  }

 private:
  // A branch whose label may still be to come.
  struct Jump {
    size_t instruction;
    std::string_view label;
    std::vector<int> scopes;
  };

  Variable& read_variable() {
    Variable& variable = module_.variables.emplace_back();
    const std::string_view space = tokens_.take();
    if (space == ".shared") variable.space = Variable::Space::shared;
    if (space == ".global" || space == ".const") variable.space = Variable::Space::global;
    size_t element = 1;
    bool is_pointer = false;
    while (tokens_.peek().starts_with('.')) {
      const std::string_view word = tokens_.take();
      is_pointer |= word.starts_with(".ptr");
      if (word.ends_with(".align")) {
        const int alignment = number_in(tokens_.take());
        if (!is_pointer) variable.alignment = alignment;
      } else if (word == ".attribute") {
        tokens_.skip_past(")");
      } else if (is_number(word.substr(2))) {
        element = number_in(word.substr(2)) / 8;
      }
    }
    variable.alignment = std::max(variable.alignment, element);
    variable.name = tokens_.take();
    variable.bytes = element;
    for (; tokens_.accept("["); tokens_.accept("]"))
      variable.bytes *= is_number(tokens_.peek()) ? value_of(tokens_.take()) : 0;
    if (tokens_.accept("=")) read_initial_value(variable, element);
    variables_[variable.name] = &variable;
    registers_.erase(variable.name);
    return variable;
  }

  void read_initial_value(Variable& variable, size_t element) {
    while (tokens_.peek() != ";") {
      const bool is_negative = tokens_.accept("-");
      const std::string_view token = tokens_.take();
      if (!is_number(token)) continue;
      const uint64_t value = is_negative ? -value_of(token) : value_of(token);
      for (size_t byte = 0; byte < element; ++byte) variable.initial.push_back(static_cast<char>(value >> 8 * byte));
    }
  }

  std::vector<Variable*> read_parameters() {
    std::vector<Variable*> list;
    if (!tokens_.accept("(")) return list;
    for (; !tokens_.accept(")"); tokens_.accept(",")) list.push_back(&read_variable());
    return list;
  }

  void read_function() {
    const bool is_kernel = tokens_.take() == ".entry";
    const std::vector<Variable*> results = read_parameters();
    const std::string_view name = tokens_.take();
    Function& function = module_.functions[name] = {
        .name = name, .is_kernel = is_kernel, .parameters = read_parameters(), .results = results};
    for (Variable* each : function.parameters) {
      if (is_kernel) each->space = Variable::Space::parameter;
      each->offset = reserve(is_kernel ? function.parameter_bytes : function.frame_bytes, *each);
    }
    for (Variable* each : results) each->offset = reserve(function.frame_bytes, *each);
    while (tokens_.peek() != "{" && tokens_.peek() != ";") {
      if (tokens_.take() == ".maxntid") function.most_threads = number_in(tokens_.take());
    }
    if (tokens_.take() == "{") read_body(function);
  }

  void read_body(Function& function) {
    function_ = &function;
    registers_.clear();
    std::vector<int> scopes{0};
    std::map<std::pair<int, std::string_view>, size_t> labels;
    std::vector<Jump> jumps;
    for (int opened = 0; !scopes.empty();) {
      const std::string_view word = tokens_.peek();
      if (word.empty()) refuse("a function does not end");
      if (word == "{" || word == "}" || word == ";") {
        if (word != ";") word == "{" ? scopes.push_back(++opened) : scopes.pop_back();
        tokens_.take();
      } else if (word == ".local" || word == ".param" || word == ".shared") {
        if (Variable& own = read_variable(); word != ".shared") own.offset = reserve(function.frame_bytes, own);
      } else if (word.starts_with('.')) {
        word == ".loc" ? tokens_.skip_line() : tokens_.skip_past(";");
      } else if (const std::string_view first = tokens_.take(); tokens_.accept(":")) {
        labels[{scopes.back(), first}] = function.body.size();
      } else if (const Instruction& added = read_instruction(first); added.is("bra")) {
        jumps.push_back({function.body.size() - 1, added.callee, scopes});
      }
    }
    for (const Jump& jump : jumps) {
      const auto scope = std::find_if(jump.scopes.rbegin(), jump.scopes.rend(),
                                      [&](int each) { return labels.contains({each, jump.label}); });
      if (scope == jump.scopes.rend()) refuse("no label " + std::string(jump.label));
      function.body[jump.instruction].operands.emplace_back().push_back({.offset = labels[{*scope, jump.label}]});
    }
  }

  Instruction& read_instruction(std::string_view first) {
    Instruction& instruction = function_->body.emplace_back();
    instruction.line = tokens_.line();
    if (first == "@") {
      instruction.guard = read_item();
      first = tokens_.take();
    }
    for (size_t start = 0, end = 0; start < first.size(); start = end + 1) {
      end = std::min(first.find('.', start), first.size());
      instruction.words.push_back(first.substr(start, end - start));
    }
    for (; !tokens_.accept(";"); tokens_.accept(",")) {
      if (instruction.is("bra") || (instruction.is("call") && tokens_.peek() != "(")) {
        instruction.callee = tokens_.take();
      } else {
        instruction.operands.push_back(read_operand());
      }
    }
    return instruction;
  }

  Operand read_operand() {
    Operand operand;
    operand.is_address = tokens_.peek() == "[";
    int depth = 0;
    do {
      const char next = tokens_.peek().at(0);
      if (std::strchr("[{(", next) != nullptr) ++depth;
      if (std::strchr("]})", next) != nullptr) --depth;
      if (std::strchr("[{(]}),|", next) != nullptr) {
        tokens_.take();
        if (next == '|') operand.push_back(read_item());
      } else {
        operand.push_back(read_item());
      }
    } while (depth > 0 || tokens_.peek() == "|");
    return operand;
  }

  Item read_item() {
    Item item{.is_negated = tokens_.accept("!")};
    do {
      const bool is_negative = tokens_.accept("-");
      const std::string_view token = tokens_.take();
      if (is_number(token)) {
        item.offset += is_negative ? -value_of(token) : value_of(token);
      } else {
        item.reg = register_for(token);
        if (const auto found = variables_.find(token); found != variables_.end()) item.bytes = found->second->bytes;
      }
    } while (tokens_.accept("+") || tokens_.peek() == "-");
    return item;
  }

  // Registers of one name in different scopes are never live together.
  int register_for(std::string_view name) {
    const auto [entry, is_new] = registers_.try_emplace(name, function_->registers);
    if (!is_new) return entry->second;
    if (const auto found = variables_.find(name); found != variables_.end()) {
      function_->addresses.emplace_back(entry->second, found->second);
    } else if (name == "WARP_SZ" ||
               (name.starts_with('%') && name.find_first_of("0123456789") > 4 && name.size() > 4)) {
      function_->special_registers.emplace_back(entry->second, name);
    }
    return function_->registers++;
  }

  Module& module_;
  Tokens tokens_;
  std::unordered_map<std::string_view, const Variable*> variables_;
  Function* function_ = nullptr;
  std::unordered_map<std::string_view, int> registers_;
};

}  // namespace

Module::Module(std::string source) : text(std::move(source)) { Parser(*this).run(); }

}  // namespace ptx

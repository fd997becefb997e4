#include "codegen/writer.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/JSON.h>

#include "codegen/format.h"
#include "ir/base/activity.h"

namespace tile2cu::codegen {
namespace {

/// Keywords that a derived name could be, and the types and variables that generated code has by fixed names. Functions
/// and templates need no entry: `hiding_names` finds them.
bool is_reserved(llvm::StringRef name) {
  static const llvm::StringSet<> kReserved = [] {
    llvm::StringSet<> words;
    collect_words(
        "and or xor not this thread lane warp shared grid workspace threadIdx blockIdx blockDim gridDim dim3 "
        "f16 bf16 tf32 e4m3 e5m2 e2m1 e8m0 ue5m3 int8_t uint8_t int16_t uint16_t uint32_t int64_t uint64_t size_t "
        "Evict KeyAndPosition Mbarrier TensorMap Workspace Launch cudaErrorInvalidConfiguration workspace_locks "
        "cudaErrorNoKernelImageForDevice",
        words);
    return words;
  }();
  const auto math = ir::math_named(name);
  const auto is_operator = llvm::is_contained(
      {ir::Math::Offset, ir::Math::Select, ir::Math::ShiftLeft, ir::Math::ShiftRight, ir::Math::Negate}, math);
  return kReserved.contains(name) || (math && !is_operator);
}

/// A function of one expression is quoted by its call.
ir::Location shown_for(const ir::Location& statement) {
  return statement->is_whole_function && statement->caller ? shown_for(statement->caller) : statement;
}

}  // namespace

std::string comment_text(llvm::StringRef text) {
  std::string line = llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
  for (char& c : line) c = llvm::isASCII(c) && !llvm::isPrint(c) ? ' ' : c;
  return llvm::StringRef(line).rtrim("\\ ").str();
}

void Writer::add(Line line) {
  Scope& scope = scopes_.back();
  // libFormat would run the end of a wrapped quote into the next one.
  const auto may_wrap = [&](const std::string& quote) { return 2 * (scopes_.size() - 1) + quote.size() > kColumns; };
  for (const ir::Location& statement : std::exchange(unquoted_, {})) {
    if (!scope.lines.empty() && !scope.lines.back().is_comment) blank_line();
    if (!scope.lines.empty() && may_wrap(scope.lines.back().code.text)) scope.lines.push_back({"//", {}, {}, true});
    scope.lines.push_back({cat("// ", statement->line, ": ", comment_text(statement->text)), {}, {}, true});
    scope.quoted.insert(scope.last_quoted = statement.get());
  }
  if (!start_) start_ = {scopes_.size() - 1, scope.lines.size()};
  if (line.code.text.empty()) return;
  line.location = statement_;
  if (!scope.lines.empty() && !scope.lines.back().unset.empty() &&
      line.code.text.starts_with(scope.lines.back().unset + " = ")) {
    Line& declaration = scope.lines.back();
    declaration.code.text.pop_back();
    declaration.code += line.code.respelled(line.code.text.substr(std::exchange(declaration.unset, "").size()));
    return;
  }
  scope.lines.push_back(std::move(line));
}

void Writer::declare_unset(ir::Element type, const std::string& name) {
  add({.code = cat(type_name(type), " ", name, ";"), .unset = name});
}

void Writer::blank_line() {
  auto& lines = scopes_.back().lines;
  if (!lines.empty() && !lines.back().code.text.empty()) lines.push_back({"", {}, {}, true});
}

void Writer::start_statement(const ir::Location& statement) {
  if (!statement) return;
  statement_ = statement;
  ir::Activity::reach(statement);
  // A statement that an inlined helper interrupts is quoted once; so is one that goes on inside its own loop.
  const ir::Location shown = shown_for(statement);
  const auto is_last = [&](const Scope& scope) { return scope.last_quoted == shown.get(); };
  const bool goes_on =
      unquoted_.empty() && (scopes_.back().last_quoted ? is_last(scopes_.back()) : llvm::any_of(scopes_, is_last));
  if (!goes_on) quote(shown);
}

void Writer::quote(const ir::Location& statement) {
  if (statement->caller) {
    const ir::Location call = shown_for(statement->caller);
    if (llvm::none_of(scopes_, [&](const Scope& scope) { return scope.quoted.contains(call.get()); })) quote(call);
  }
  const auto is_same = [&](const ir::Location& other) {
    return other->line == statement->line && other->text == statement->text;
  };
  if (!statement->text.empty() && llvm::none_of(unquoted_, is_same)) unquoted_.push_back(statement);
}

void Writer::resume_statement(const ir::Location& statement) {
  if (!statement || !unquoted_.empty()) return;
  statement_ = statement;
  scopes_.back().last_quoted = shown_for(statement).get();
}

Expr Writer::define_ahead(llvm::StringRef key, llvm::StringRef wish, const Expr& value) {
  if (Expr known = recall(key); !known.empty()) return known;
  add({});
  // It is called, so it is none of the names that could hide a function; nor may it be taken for one of the user's.
  std::string name = free_name(wish);
  while (options_.functions.contains(name)) name = free_name(name + "_register");
  Scope& scope = scopes_[start_->scope];
  scope.names.push_back(name);
  taken_.insert(name);
  scope.lines.insert(scope.lines.begin() + start_->line++,
                     {value.respelled(cat("const auto ", name, " = ", value.text, ";")), name, statement_});
  return scope.memory[key] = name;
}

Expr Writer::declare(ir::Element type, llvm::StringRef wish, const Expr& value) {
  const std::string variable = name(wish);
  define(llvm::StringRef(constant_declaration(type, "")).rtrim(), variable, value);
  return variable;
}

void Writer::define(llvm::StringRef type, const std::string& name, const Expr& value) {
  add({value.respelled(cat(type, " ", name, " = ", value.text, ";")), name});
}

std::string Writer::name(llvm::StringRef wish) {
  std::string name = free_name(wish);
  taken_.insert(name);
  given_.insert(name);
  scopes_.back().names.push_back(name);
  return name;
}

std::string Writer::free_name(llvm::StringRef wish) {
  const auto is_free = [&](const std::string& candidate) {
    return !taken_.contains(candidate) && !is_reserved(candidate) && !options_.macros.contains(candidate);
  };
  while (wish.contains('|') && !is_free(wish.split('|').first.str())) wish = wish.split('|').second;
  std::string stem = wish.split('|').first.str();
  std::ranges::replace_if(stem, [](char c) { return !is_word_character(c); }, '_');
  if (stem.empty() || llvm::isDigit(stem.front())) stem = "value" + stem;
  std::string candidate = is_reserved(stem) || options_.macros.contains(stem) ? stem + "_value" : stem;
  // Low numbers are used again; beyond them the search goes on where it stopped, to stay linear.
  constexpr int kReused = 16;
  for (int suffix = 2; !is_free(candidate); ++suffix) {
    candidate = cat(stem, "_", suffix < kReused ? suffix : kReused + next_suffix_[stem]++);
  }
  return candidate;
}

Expr Writer::recall(llvm::StringRef key) const {
  for (const Scope& scope : llvm::reverse(scopes_)) {
    if (const auto found = scope.memory.find(key); found != scope.memory.end()) return found->second;
  }
  return {};
}

std::vector<Writer::Line> Writer::close_scope() {
  Scope scope = std::move(scopes_.back());
  scopes_.pop_back();
  unquoted_.clear();
  for (const std::string& name : scope.names) taken_.erase(name);
  std::vector<Line> kept;
  llvm::StringSet<> read;
  bool has_code = false;
  for (Line& line : llvm::reverse(scope.lines)) {
    if (!line.declares.empty() && !read.contains(line.declares)) continue;
    // A quote, and the gap above it, go with the code below them.
    if (line.is_comment && !has_code) continue;
    has_code = !line.code.empty();
    read.insert_range(line.code.reads);
    line.declares.clear();
    kept.push_back(std::move(line));
  }
  std::reverse(kept.begin(), kept.end());
  return kept;
}

std::vector<Writer::Line> Writer::nested(llvm::function_ref<void()> body) {
  add({});
  const ir::Location outer = statement_;
  const Position start = *start_;
  scopes_.emplace_back();
  body();
  statement_ = outer;
  if (!start_ || start_->scope != start.scope) start_ = start;
  return close_scope();
}

void Writer::append(const Expr& head, std::vector<Line> body, llvm::StringRef tail) {
  line(head, " {");
  llvm::append_range(scopes_.back().lines, std::move(body));
  if (!tail.empty()) line(tail);
}

bool Writer::is_one_conditional(llvm::ArrayRef<Line> lines) {
  int depth = 0;
  for (const Line& line : lines) {
    const llvm::StringRef code = llvm::StringRef(line.code.text).split("//").first.rtrim();
    depth -= code.starts_with("}");
    if (depth == 0 && &line != lines.begin()) return &line == &lines.back() && code == "}";
    depth += code.ends_with("{");
  }
  return lines.size() == 1;
}

void Writer::block(const Expr& head, llvm::function_ref<void()> body, llvm::StringRef tail) {
  std::vector<Line> lines = nested(body);
  constexpr size_t kShort = 96;
  const bool is_control = head.text.starts_with("for (") || head.text.starts_with("if (");
  const auto is_simple = [&](llvm::StringRef text) {
    return head.text.size() + text.size() < kShort && !text.starts_with("for (") && !text.starts_with("if (") &&
           !text.contains("//");
  };
  if (is_control && lines.size() == 1 && is_simple(lines[0].code.text)) return line(head, " ", lines[0].code);
  const auto is_conjunction = [](llvm::StringRef text) {
    return text.starts_with("if (") && !text.contains("||") && !text.contains('?');
  };
  if (is_conjunction(head.text) && is_one_conditional(lines) && is_conjunction(lines[0].code.text)) {
    Expr& inner = lines[0].code;
    inner = cat(head.respelled(head.text.substr(0, head.text.size() - 1)), " && ",
                inner.respelled(inner.text.substr(strlen("if ("))));
    return llvm::append_range(scopes_.back().lines, std::move(lines));
  }
  append(head, std::move(lines), cat("}", tail));
}

void Writer::function(llvm::function_ref<Expr(const llvm::StringSet<>&)> head, llvm::function_ref<void()> body) {
  std::vector<Line> lines = nested(body);
  llvm::StringSet<> read;
  for (const Line& line : lines) read.insert_range(line.code.reads);
  append(head(read), std::move(lines), "}");
}

void Writer::guarded(const Expr& condition, llvm::function_ref<void()> body) {
  if (condition.empty()) return body();
  block(cat("if (", condition, ")"), body);
}

void Writer::if_else(const Expr& condition, llvm::function_ref<void()> body, llvm::function_ref<void()> otherwise) {
  append(cat("if (", condition, ")"), nested(body), "");
  append("} else", nested(otherwise), "}");
}

void Writer::if_chain(llvm::ArrayRef<std::pair<Expr, std::function<void()>>> branches) {
  for (const auto [index, branch] : llvm::enumerate(branches)) {
    const Expr test = branch.first.empty() ? "" : cat(index ? " " : "", "if (", branch.first, ")");
    append(cat(index ? "} else" : "", test), nested(branch.second), index + 1 == branches.size() ? "}" : "");
  }
}

std::string Writer::finish() {
  std::string text;
  for (const Line& line : close_scope()) {
    if (options_.line_directives && line.location && line.code.text.front() != '#' && line.code.text.front() != '}') {
      // Between a pragma and its loop nothing may stand.
      const size_t last = llvm::StringRef(text).drop_back(!text.empty()).rfind('\n') + 1;
      const bool has_pragma = llvm::StringRef(text).substr(last).starts_with("#pragma");
      const auto number = line.location->line - (has_pragma && line.location->line > 1);
      text.insert(has_pragma ? last : text.size(), cat("#line ", number, " ", in_quotes(line.location->file), "\n"));
    }
    // libFormat leaves a comment in the first column if a directive follows it there.
    text += cat(line.code.text.starts_with("//") ? " " : "", line.code.text, "\n");
  }
  return text;
}

}  // namespace tile2cu::codegen

// Lines of C++ in nested scopes, with unique names and the source statements as comments. libFormat indents them.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringSet.h>

#include <functional>
#include <vector>

#include "codegen/expression.h"
#include "codegen/instance.h"
#include "codegen/names.h"
#include "ir/base/text.h"

namespace tile2cu::codegen {

/// `text` on one line, with nothing in it that could end or continue a `//` comment.
std::string comment_text(llvm::StringRef text);

class Writer {
 public:
  explicit Writer(const PrintOptions& options) : options_(options), scopes_(1) {}

  template <class... Parts>
  void line(const Parts&... parts) {
    add({cat(Expr(), parts...)});
  }
  /// `type name = value;`, which goes away if nothing reads it.
  void define(llvm::StringRef type, const std::string& name, const Expr& value);
  /// The same with `const auto`, before the code of the present operation; once for each `key` in a scope.
  Expr define_ahead(llvm::StringRef key, llvm::StringRef wish, const Expr& value);
  /// `const type name = value;`, under a name like `wish`.
  Expr declare(ir::Element type, llvm::StringRef wish, const Expr& value);
  /// `type name;`, which takes in an assignment that comes next.
  void declare_unset(ir::Element type, const std::string& name);
  void blank_line();

  /// `head { body }`; without the braces if the body is one short line.
  void block(const Expr& head, llvm::function_ref<void()> body, llvm::StringRef tail = "");
  /// The same with a head that depends on the variables that the body reads.
  void function(llvm::function_ref<Expr(const llvm::StringSet<>& read)> head, llvm::function_ref<void()> body);
  /// `if (condition) body`, or just the body if the condition is empty.
  void guarded(const Expr& condition, llvm::function_ref<void()> body);
  void if_else(const Expr& condition, llvm::function_ref<void()> body, llvm::function_ref<void()> otherwise);
  /// `if`, `else if` and so on; an empty condition makes the last an `else`.
  void if_chain(llvm::ArrayRef<std::pair<Expr, std::function<void()>>> branches);

  /// A name like `wish` that hides nothing; "a|b" asks for the first that is free.
  /// It is taken until the end of the present scope.
  std::string name(llvm::StringRef wish);
  /// Gives back a name that was taken for the head of a block.
  void release(const std::string& name) { taken_.erase(name); }

  /// What `remember` was told in this scope or one around it; empty if nothing.
  Expr recall(llvm::StringRef key) const;
  void remember(llvm::StringRef key, const Expr& value) { scopes_.back().memory[key] = value; }

  void start_operation() { start_.reset(); }
  /// Code from here on is made from this statement, which is quoted before the next line.
  void start_statement(const ir::Location& statement);
  /// The same for one that was the last to be quoted, in a scope that has ended.
  void resume_statement(const ir::Location& statement);

  std::string finish();
  /// Every name that was given out.
  const llvm::StringSet<>& names() const { return given_; }

 private:
  struct Line {
    Expr code;
    /// Of a line that is there only for the readers of this variable.
    std::string declares;
    ir::Location location;
    bool is_comment = false;
    /// The variable that it declares without a value.
    std::string unset;
  };

  struct Scope {
    std::vector<Line> lines;
    std::vector<std::string> names;
    llvm::StringMap<Expr> memory;
    /// The statements that have been quoted in this scope, and the last of them.
    llvm::DenseSet<const ir::Statement*> quoted;
    const ir::Statement* last_quoted = nullptr;
  };

  struct Position {
    size_t scope = 0, line = 0;
  };

  void add(Line line);
  std::string free_name(llvm::StringRef wish);
  void quote(const ir::Location& statement);
  static bool is_one_conditional(llvm::ArrayRef<Line> lines);
  std::vector<Line> nested(llvm::function_ref<void()> body);
  std::vector<Line> close_scope();
  void append(const Expr& head, std::vector<Line> body, llvm::StringRef tail);

  const PrintOptions& options_;
  std::vector<Scope> scopes_;
  llvm::StringSet<> taken_, given_;
  llvm::StringMap<int> next_suffix_;
  std::vector<ir::Location> unquoted_;
  ir::Location statement_;
  /// Where the code of the present operation starts; empty until it has any.
  std::optional<Position> start_;
};

}  // namespace tile2cu::codegen

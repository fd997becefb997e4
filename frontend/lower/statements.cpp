// Statements other than loops. A jump clears the `running` flag, and what follows it is guarded by that flag.
#include <llvm/Support/SaveAndRestore.h>

#include "frontend/lower/interpreter.h"
#include "frontend/lower/refusal.h"
#include "ir/base/activity.h"
#include "ir/hints.h"

namespace tile2cu::frontend {
namespace {

using clang::Stmt;
using ir::Math;
using llvm::cast;
using llvm::dyn_cast;
using llvm::isa;

/// The statements of a switch from one group of labels to the next.
struct Section {
  llvm::SmallVector<const clang::SwitchCase*> labels;
  llvm::SmallVector<const Stmt*> statements;
};

/// The first section has no labels, and never runs.
std::vector<Section> sections_of(const clang::SwitchStmt& statement) {
  llvm::SmallVector<const Stmt*> body{statement.getBody()};
  if (const auto* compound = dyn_cast<clang::CompoundStmt>(body.front()))
    body.assign(compound->body_begin(), compound->body_end());
  std::vector<Section> sections(1);
  for (const Stmt* part : body) {
    const auto* attributed = dyn_cast<clang::AttributedStmt>(part);
    if (attributed && isa<clang::SwitchCase>(attributed->getSubStmt())) part = attributed->getSubStmt();
    if (isa<clang::SwitchCase>(part)) sections.emplace_back();
    while (const auto* label = dyn_cast<clang::SwitchCase>(part)) {
      sections.back().labels.push_back(label);
      part = label->getSubStmt();
    }
    sections.back().statements.push_back(part);
  }
  return sections;
}

const clang::SwitchCase* nested_label(const clang::SwitchStmt& statement, llvm::ArrayRef<Section> sections) {
  llvm::DenseSet<const clang::SwitchCase*> direct;
  for (const Section& section : sections) direct.insert_range(section.labels);
  const clang::SwitchCase* label = statement.getSwitchCaseList();
  while (label && direct.contains(label)) label = label->getNextSwitchCase();
  return label;
}

/// The variables that a later section can see. C++ allows no initialiser on them.
llvm::SmallVector<const clang::VarDecl*> shared_variables(llvm::ArrayRef<Section> sections) {
  llvm::SmallVector<const clang::VarDecl*> variables;
  for (const Section& section : sections.drop_back()) {
    for (const Stmt* statement : section.statements) {
      const auto* declarations = dyn_cast<clang::DeclStmt>(statement);
      if (!declarations) continue;
      for (const clang::Decl* declaration : declarations->decls()) {
        if (const auto* variable = dyn_cast<clang::VarDecl>(declaration)) variables.push_back(variable);
      }
    }
  }
  return variables;
}

}  // namespace

void Interpreter::unwind(Cleanups& cleanups, size_t mark) {
  while (cleanups.size() > mark) {
    const std::function<void()> cleanup = std::move(cleanups.back());
    cleanups.pop_back();
    cleanup();
  }
}

void Interpreter::execute(const Stmt* statement) {
  if (!statement) return;
  const clang::SourceLocation outer = std::exchange(here_, statement->getBeginLoc());
  const ir::Location location = builder_.location;
  if (call().is_user_code && !isa<clang::CompoundStmt, clang::AttributedStmt, clang::NullStmt>(statement)) {
    const auto [description, is_new] = descriptions_.try_emplace(statement);
    if (is_new) description->second = describe(context_, *statement);
    const auto executed = std::make_shared<ir::Statement>(description->second);
    if (const Call& inlined = call(); inlined.caller) {
      const auto* method = dyn_cast<clang::CXXMethodDecl>(inlined.function);
      executed->function = inlined.function->getIdentifier() ? inlined.function->getNameAsString()
                           : method                          ? variable_name(*method->getParent())
                                                             : "";
      executed->caller = inlined.caller;
      executed->is_whole_function = is_one_expression(*inlined.function);
    }
    builder_.location = executed;
    ir::Activity::reach(builder_.location);
  }
  ++depth_;
  count_step();
  dispatch(*statement);
  --depth_;
  builder_.location = location;
  here_ = outer;
}

void Interpreter::execute_scoped(const Stmt* statement) { execute_sequence({statement}); }

void Interpreter::execute_sequence(llvm::ArrayRef<const Stmt*> statements) {
  const size_t mark = scope_cleanups_.size();
  for (const Stmt* statement : statements) {
    if (!statement || isa<clang::NullStmt>(statement)) continue;
    if (!guard_rest()) break;
    execute(statement);
  }
  unwind(scope_cleanups_, mark);
}

void Interpreter::dispatch(const Stmt& statement) {
  if (const auto* expression = dyn_cast<Expr>(&statement)) {
    evaluate(expression);
    return;
  }
  const Flow& flow = call().flow;
  switch (statement.getStmtClass()) {
    case Stmt::NullStmtClass:
      return;
    case Stmt::CompoundStmtClass: {
      const auto& compound = cast<clang::CompoundStmt>(statement);
      return execute_sequence({compound.body_begin(), compound.body_end()});
    }
    case Stmt::LabelStmtClass:
      return execute(cast<clang::LabelStmt>(statement).getSubStmt());
    case Stmt::AttributedStmtClass:
      return execute_attributed(cast<clang::AttributedStmt>(statement));
    case Stmt::DeclStmtClass:
      return execute_declaration(cast<clang::DeclStmt>(statement));
    case Stmt::IfStmtClass:
      return execute_if(cast<clang::IfStmt>(statement));
    case Stmt::SwitchStmtClass:
      return execute_switch(cast<clang::SwitchStmt>(statement));
    case Stmt::ForStmtClass:
    case Stmt::CXXForRangeStmtClass:
    case Stmt::WhileStmtClass:
    case Stmt::DoStmtClass:
      return execute_loop(statement);
    case Stmt::ReturnStmtClass:
      return execute_return(cast<clang::ReturnStmt>(statement));
    case Stmt::BreakStmtClass:
      if (flow.escaped.empty()) locals_.write(flow.stopped, true_);
      return locals_.write(flow.running, false_);
    case Stmt::ContinueStmtClass:
      if (!flow.escaped.empty()) refuse_if_strict("'continue' inside a switch");
      for (const Address escaped : flow.escaped) locals_.write(escaped, true_);
      return locals_.write(flow.running, false_);
    case Stmt::GotoStmtClass:
    case Stmt::IndirectGotoStmtClass:
      refuse("tile code cannot use 'goto'; use 'if', 'break', 'continue' or 'return' instead");
    case Stmt::GCCAsmStmtClass:
      refuse("tile code cannot use inline 'asm', which belongs to one thread; put it in an ordinary CUDA kernel");
    case Stmt::CXXTryStmtClass:
      refuse("tile code cannot use exceptions; return an error value instead");
    default:
      refuse("this kind of statement (", statement.getStmtClassName(), ") is not supported in tile code");
  }
}

void Interpreter::read_loop_hints(llvm::ArrayRef<const clang::Attr*> attributes) {
  using clang::LoopHintAttr;
  const auto hints = read_hints(context_, attributes, kernel_.target().arch);
  if (hints.contains("stages")) loop_hints_.stages = static_cast<int>(hints.at("stages").value);
  for (const clang::Attr* attribute : attributes) {
    const auto* pragma = dyn_cast<LoopHintAttr>(attribute);
    if (!pragma) continue;
    if (pragma->getOption() == LoopHintAttr::Unroll) {
      loop_hints_.unroll = pragma->getState() == LoopHintAttr::Disable ? 1 : 0;
    } else if (pragma->getOption() == LoopHintAttr::UnrollCount) {
      loop_hints_.unroll =
          std::max<int>(1, static_cast<int>(pragma->getValue()->EvaluateKnownConstInt(context_).getExtValue()));
    } else {
      warn_at(kernel_, context_, pragma->getLocation(),
              "this pragma has no effect in tile code; a loop takes '#pragma unroll' and the hint 'stages'");
    }
  }
}

void Interpreter::with_access_hints(llvm::ArrayRef<const clang::Attr*> attributes, llvm::function_ref<void()> body) {
  const auto hints = read_hints(context_, attributes, kernel_.target().arch);
  const auto value_or = [&](const char* key, auto present) {
    return hints.contains(key) ? static_cast<decltype(present)>(hints.at(key).value) : present;
  };
  const llvm::SaveAndRestore allow_tma(allow_tma_, value_or("allow_tma", allow_tma_));
  const llvm::SaveAndRestore eviction(eviction_, value_or("eviction", eviction_));
  const int64_t earlier = tile_accesses_;
  body();
  for (const char* key : {"allow_tma", "eviction"}) {
    if (tile_accesses_ > earlier || !hints.contains(key)) continue;
    warn_at(kernel_, context_, hints.at(key).where,
            ir::not_honoured(key, hints.at(key).value,
                             "this statement neither loads nor stores a tile; put it before the one that does"));
  }
}

void Interpreter::execute_attributed(const clang::AttributedStmt& statement) {
  const Attributed whole(statement);
  if (whole.is_loop()) read_loop_hints(whole.attributes);
  with_access_hints(whole.attributes, [&] { execute(whole.statement); });
}

void Interpreter::execute_declaration(const clang::DeclStmt& statement) {
  // A hint before a declaration belongs to each of its variables.
  llvm::SmallVector<const clang::VarDecl*> variables;
  llvm::SmallVector<const clang::Attr*> attributes;
  for (const clang::Decl* declaration : statement.decls()) {
    if (const auto* variable = dyn_cast<clang::VarDecl>(declaration)) {
      variables.push_back(variable);
      llvm::append_range(attributes, variable->attrs());
    }
  }
  with_access_hints(attributes, [&] {
    for (const clang::VarDecl* variable : variables) declare(*variable);
  });
}

Arm Interpreter::run_arm(ir::Block& block, llvm::function_ref<void()> body) {
  locals_.open(block);
  body();
  return locals_.suspend();
}

void Interpreter::continue_in(ir::Op* branch, Arm taken, Arm otherwise, bool in_taken) {
  locals_.resume(in_taken ? taken : otherwise);
  const Speculation speculation = call().is_user_code ? Speculation::None : Speculation::Cheap;
  scope_cleanups_.emplace_back([=, this, other = std::move(in_taken ? otherwise : taken)] {
    const Arm rest = locals_.suspend();
    locals_.join(*branch, in_taken ? rest : other, in_taken ? other : rest, speculation);
  });
}

bool Interpreter::guard_rest() {
  const Address running = call().flow.running;
  if (const auto known = ir::integer_of(flag(running))) return *known != 0;
  ir::Op* guard = builder_.branch(flag(running));
  // It belongs to the statement that may have jumped.
  if (guard->previous()) guard->location = guard->previous()->location;
  Arm taken{&guard->region(0), {}}, otherwise{&guard->region(1), {}};
  taken.writes[running] = true_;
  otherwise.writes[running] = false_;
  continue_in(guard, std::move(taken), std::move(otherwise), true);
  return true;
}

void Interpreter::execute_if(const clang::IfStmt& statement) {
  if (statement.isConsteval()) {
    return execute_scoped(statement.isNegatedConsteval() ? statement.getThen() : statement.getElse());
  }
  const size_t mark = scope_cleanups_.size();
  execute(statement.getInit());
  if (const clang::VarDecl* variable = statement.getConditionVariable()) declare(*variable);
  const bool has_destructors = scope_cleanups_.size() > mark;
  ir::Value* condition = statement.isConstexpr()
                             ? truth(statement.getCond()->EvaluateKnownConstInt(context_).getBoolValue())
                             : value(statement.getCond());

  if (const auto known = ir::integer_of(condition)) {
    execute_scoped(*known ? statement.getThen() : statement.getElse());
  } else {
    ir::Op* choice = builder_.branch(condition);
    Arm taken = run_arm(choice->region(0), [&] { execute_scoped(statement.getThen()); });
    Arm otherwise = run_arm(choice->region(1), [&] { execute_scoped(statement.getElse()); });
    const auto always_jumps = [&](const Arm& arm) {
      return ir::integer_of(arm.writes.lookup(call().flow.running).value) == 0;
    };
    // If just one side goes on, the rest of the scope belongs there, and needs no flag.
    if (const bool in_taken = always_jumps(otherwise); in_taken != always_jumps(taken)) {
      continue_in(choice, std::move(taken), std::move(otherwise), in_taken);
    } else {
      locals_.join(*choice, taken, otherwise, call().is_user_code ? Speculation::None : Speculation::Cheap);
    }
  }
  if (has_destructors) unwind(scope_cleanups_, mark);
}

ir::Value* Interpreter::matches(const clang::CaseStmt& label, ir::Value* selector) {
  const auto compare = [&](Math comparison, const Expr* bound) {
    return builder_.math(comparison, {selector, builder_.convert(value(bound), selector->element())});
  };
  if (!label.caseStmtIsGNURange()) return compare(Math::Equal, label.getLHS());
  return builder_.math(Math::And,
                       {compare(Math::GreaterEqual, label.getLHS()), compare(Math::LessEqual, label.getRHS())});
}

void Interpreter::execute_switch(const clang::SwitchStmt& statement) {
  const std::vector<Section> sections = sections_of(statement);
  if (const clang::SwitchCase* label = nested_label(statement, sections)) {
    here_ = label->getKeywordLoc();
    refuse("in tile code a label cannot be nested in another statement of its switch; move it to the top level");
  }
  const size_t mark = scope_cleanups_.size();
  execute(statement.getInit());
  if (const clang::VarDecl* variable = statement.getConditionVariable()) declare(*variable);
  ir::Value* selector = value(statement.getCond());
  const auto shared = shared_variables(sections);
  for (const clang::VarDecl* variable : shared) declare(*variable);

  const auto either = [&](ir::Value* a, ir::Value* b) { return builder_.math(Math::Or, {a, b}); };
  llvm::DenseMap<const clang::SwitchCase*, ir::Value*> chosen;
  ir::Value* any = false_;
  for (const Section& section : sections) {
    for (const clang::SwitchCase* label : section.labels) {
      if (const auto* numbered = dyn_cast<clang::CaseStmt>(label)) {
        any = either(any, chosen[label] = matches(*numbered, selector));
      }
    }
  }

  // A section runs if the one before it ran to its end, or if one of its labels matches. At most one label does.
  Flow& flow = call().flow;
  flow.escaped.push_back(locals_.allocate_flag("escaped", false_));
  locals_.write(flow.running, false_);
  for (const Section& section : sections) {
    ir::Value* entered = flag(flow.running);
    for (const clang::SwitchCase* label : section.labels) {
      entered = either(entered, isa<clang::CaseStmt>(label) ? chosen[label] : builder_.math(Math::Not, {any}));
    }
    locals_.write(flow.running, entered);
    auto statements = section.statements;
    if (&section != &sections.back()) llvm::erase_if(statements, llvm::IsaPred<clang::DeclStmt>);
    execute_sequence(statements);
  }
  locals_.write(flow.running, builder_.math(Math::Not, {flag(flow.escaped.pop_back_val())}));
  unwind(scope_cleanups_, mark);
}

void Interpreter::execute_return(const clang::ReturnStmt& statement) {
  if (const Expr* result = statement.getRetValue()) {
    const QualType type = call().function->getReturnType();
    if (type->isVoidType()) {
      evaluate(result);
    } else {
      initialize(call().result, type, result);
    }
  }
  leave_function(true_);
}

void Interpreter::leave_function(ir::Value* when) {
  const Flow& flow = call().flow;
  locals_.write(flow.running, builder_.math(Math::Not, {when}));
  for (const Address escaped : flow.escaped) locals_.write(escaped, when);
  if (!flow.stopped) return;
  locals_.write(flow.stopped, when);
  locals_.write(flow.returned, when);
}

}  // namespace tile2cu::frontend

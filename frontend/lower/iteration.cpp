// Loop statements. Each body is run once into a draft, which then takes the form that suits it.
#include "frontend/lower/interpreter.h"
#include "ir/base/text.h"

namespace tile2cu::frontend {

using ir::Math;
using llvm::dyn_cast;

void Interpreter::execute_loop(const Stmt& statement) {
  const ir::LoopHints hints = std::exchange(loop_hints_, {});
  const size_t mark = scope_cleanups_.size();
  // The parts of the head are no statements of their own.
  const auto run_head = [&](const Stmt* part) {
    if (part) dispatch(*part);
  };
  if (const auto* classic = dyn_cast<clang::ForStmt>(&statement)) {
    run_head(classic->getInit());
    run_loop(
        {classic->getCond(), classic->getConditionVariableDeclStmt(), classic->getInc(), nullptr, classic->getBody()},
        hints);
  } else if (const auto* tested_first = dyn_cast<clang::WhileStmt>(&statement)) {
    run_loop({tested_first->getCond(), tested_first->getConditionVariableDeclStmt(), nullptr, nullptr,
              tested_first->getBody()},
             hints);
  } else if (const auto* tested_last = dyn_cast<clang::DoStmt>(&statement)) {
    run_loop({.condition = tested_last->getCond(), .body = tested_last->getBody(), .tests_first = false}, hints);
  } else {
    const auto& over = llvm::cast<clang::CXXForRangeStmt>(statement);
    run_head(over.getInit());
    run_head(over.getRangeStmt());
    const clang::CXXRecordDecl* range = over.getRangeInit()->getType()->getAsCXXRecordDecl();
    if (range && has_annotation(*range, "tile2cu.range")) {
      run_range(over, hints);
    } else {
      run_head(over.getBeginStmt());
      run_head(over.getEndStmt());
      run_loop({over.getCond(), nullptr, over.getInc(), over.getLoopVarStmt(), over.getBody()}, hints);
    }
  }
  unwind(scope_cleanups_, mark);
}

ir::Value* Interpreter::test(const Expr* condition) { return condition ? value(condition) : true_; }

void Interpreter::build_loop(LoopDraft& draft, llvm::function_ref<void()> body) {
  const Flow outer = call().flow;
  const Address returned = locals_.allocate_flag("returned", false_);
  locals_.open_loop(draft.op->region());
  // These start afresh in each iteration, so the loop does not carry them.
  call().flow = {locals_.allocate_flag("running", true_), locals_.allocate_flag("stopped", false_),
                 locals_.allocate_flag("returned", false_)};
  body();
  draft.stopped = flag(call().flow.stopped);
  if (ir::Value* returns = flag(call().flow.returned); ir::integer_of(returns) != 0) locals_.write(returned, returns);
  call().flow = outer;
  locals_.close_loop(draft);
  if (ir::integer_of(flag(returned)) != 0) leave_function(flag(returned));
}

void Interpreter::run_loop(const LoopParts& parts, const ir::LoopHints& hints) {
  const clang::VarDecl* variable =
      parts.condition_variable ? llvm::cast<clang::VarDecl>(parts.condition_variable->getSingleDecl()) : nullptr;
  // A condition that declares a variable is tested inside the body, where the variable lives.
  const Expr* condition = variable ? nullptr : parts.condition;
  LoopDraft draft{.kernel = &kernel_, .hints = hints, .entered = parts.tests_first ? test(condition) : true_};
  if (ir::integer_of(draft.entered) == 0) return;

  draft.op = builder_.loop();
  build_loop(draft, [&] {
    const Flow flow = call().flow;
    const size_t mark = scope_cleanups_.size();
    if (variable) {
      declare(*variable);
      locals_.write(flow.running, value(parts.condition));
      locals_.write(flow.stopped, builder_.math(Math::Not, {flag(flow.running)}));
    } else if (parts.tests_first) {
      draft.probe = builder_.branch(true_);
      const Arm probed = run_arm(draft.probe->region(), [&] { draft.condition = test(condition); });
      if (!probed.writes.empty()) draft.condition = nullptr;
    }
    const size_t element_mark = scope_cleanups_.size();
    if (parts.element) dispatch(*parts.element);
    execute_scoped(parts.body);
    unwind(scope_cleanups_, element_mark);

    if (ir::integer_of(flag(flow.stopped)) != 0) draft.condition = nullptr;
    draft.again = branch(flag(flow.stopped), context_.BoolTy, [&](bool stopped) -> Datum {
                    if (stopped) return false_;
                    if (parts.increment) evaluate(parts.increment);
                    return test(condition);
                  }).value;
    unwind(scope_cleanups_, mark);
  });
}

void Interpreter::run_range(const clang::CXXForRangeStmt& statement, const ir::LoopHints& hints) {
  const auto* holder = llvm::cast<clang::VarDecl>(statement.getRangeStmt()->getSingleDecl());
  const Datum range = call().variables.lookup(holder);
  const clang::CXXRecordDecl* record = holder->getType().getNonReferenceType()->getAsCXXRecordDecl();
  const QualType index_type = record->field_begin()->getType();
  ir::Values bounds;
  for (const clang::FieldDecl* bound : record->fields()) bounds.push_back(load(field(range, *bound), index_type).value);
  const std::optional<int64_t> step = ir::integer_of(bounds[2]);
  const bool may_descend = bounds[2]->element().is_signed_integer() && step.value_or(-1) < 0;
  if (step && may_descend) refuse_if_strict("an 'irange' that counts down");
  if (step || !may_descend) {
    if (ir::integer_of(builder_.math(may_descend ? Math::Greater : Math::Less, {bounds[0], bounds[1]})) == 0) return;
  }

  const clang::VarDecl& variable = *statement.getLoopVariable();
  LoopDraft draft{.kernel = &kernel_, .op = builder_.loop(), .hints = hints};
  draft.hints.may_descend = may_descend;
  draft.range = {bounds[0], bounds[1], bounds[2], draft.op->region().add_argument(bounds[0]->type)};
  build_loop(draft, [&] {
    // The variable's initialiser is `*begin` with conversions around it.

    const Stmt* source = variable.getInit();
    while (!llvm::isa<clang::CXXOperatorCallExpr>(source)) source = *source->child_begin();
    const auto* dereference = llvm::cast<Expr>(source);
    const Datum index = draft.range.index;
    given_values_[dereference] = dereference->isGLValue() ? temporary(index_type, index) : index;

    const size_t mark = scope_cleanups_.size();
    declare(variable);
    given_values_.erase(dereference);
    if (draft.range.index->name.empty() && call().is_user_code)
      draft.range.index->name = cat(variable.getName(), "_index");
    execute_scoped(statement.getBody());
    unwind(scope_cleanups_, mark);
    draft.again = builder_.math(Math::Not, {flag(call().flow.stopped)});
  });
}

}  // namespace tile2cu::frontend

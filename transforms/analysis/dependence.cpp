#include "transforms/analysis/dependence.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/builder.h"

namespace tile2cu::transforms {

Dependence::Dependence(const Block& scope, llvm::ArrayRef<Value*> sources) {
  Values work;
  const auto add = [&](llvm::ArrayRef<Value*> values) {
    llvm::copy_if(values, std::back_inserter(work), [&](const Value* value) { return values_.insert(value).second; });
  };
  for (add(sources); !work.empty();) {
    for (const Use& use : work.pop_back_val()->uses()) {
      const bool is_yield = use.user->is(OpKind::Yield);
      Op* op = is_yield ? use.user->parent() : use.user;
      if (!op || !scope.contains(use.user->block())) continue;
      const unsigned skipped = !is_yield && op->is(OpKind::For) ? kLoopBounds : 0;
      if (is_loop(*op) && use.index >= skipped && use.index - skipped < op->result_count()) {
        const IterArg iter_arg = carried(*op, use.index - skipped);
        add({iter_arg.argument, iter_arg.result});
        continue;
      }
      add(op->results());
      if (is_loop(*op)) add(op->region().arguments());
    }
  }
}

bool Dependence::steers(const Op& control) const {
  return llvm::any_of(steering_values(control), [&](const Value* value) { return contains(value); });
}

}  // namespace tile2cu::transforms

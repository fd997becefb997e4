// Common subexpressions: pure operations that give the same value as one that dominates them.
//
//   %a = add %i, %n            %a = add %i, %n
//   %b = add %n, %i            %c = mul %a, %a
//   %c = mul %a, %b
#pragma once

#include <unordered_set>
#include <vector>

#include "ir/op.h"

namespace tile2cu::transforms {

/// It is pure; or a reduction or a scan whose function is one operation, and that has no layout yet.
bool can_share(const ir::Op& op);
/// Whether two such operations give the same value.
bool give_same_value(const ir::Op& a, const ir::Op& b);

/// The pure operations that dominate the present place of a walk.
class AvailableValues {
 public:
  /// What `visit` adds is available only until it returns.
  void in_scope(llvm::function_ref<void()> visit);
  /// The result of an earlier equal of `op`; else its own, which is available from here on.
  ir::Value* find_or_add(const ir::Op& op);

 private:
  struct SameValue {
    size_t operator()(const ir::Op* op) const;
    bool operator()(const ir::Op* a, const ir::Op* b) const { return give_same_value(*a, *b); }
  };
  std::unordered_set<const ir::Op*, SameValue, SameValue> available_;
  std::vector<const ir::Op*> added_;
};

/// Only before layouts, which tell equal tiles apart.
void eliminate_common_subexpressions(const ir::Block& block);

}  // namespace tile2cu::transforms

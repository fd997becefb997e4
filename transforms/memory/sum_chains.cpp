#include "transforms/memory/sum_chains.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/tensor_memory.h"

namespace tile2cu::transforms {
namespace {

std::optional<IterArg> carried_from(const Use& use) {
  if (!is_loop(*use.user)) return std::nullopt;
  const unsigned first = use.user->operands().size() - use.user->result_count();
  return use.index < first ? std::nullopt : std::optional(carried(*use.user, use.index - first));
}

class ChainBuilder {
 public:
  explicit ChainBuilder(llvm::function_ref<bool(const Op&)> takes) : takes_(takes) {}

  std::optional<SumChain> from(const Use& start) {
    chain_ = {start};
    Value* first = through(start);
    if (!first) return std::nullopt;
    chain_.end = last_from(first);
    return chain_;
  }

 private:
  /// What `use` makes of the sum; null if that is not one of the chain's.
  Value* through(const Use& use) {
    Op& user = *use.user;
    if (user.is(OpKind::MmaWait) && !chain_.mmas.empty()) {
      return chain_.awaited.emplace_back(user.result(use.index));
    }
    if (user.is(OpKind::Mma)) {
      if (use.index != 2 || !takes_(user) ||
          (!chain_.mmas.empty() && chain_.mmas.front()->result()->layout != user.result()->layout))
        return nullptr;
      chain_.mmas.push_back(&user);
      return user.result();
    }
    const auto iter_arg = carried_from(use);
    if (!iter_arg) return nullptr;
    const SumChain before = chain_;
    const Value* last = last_from(iter_arg->argument);
    if (last == iter_arg->next_value() && last->uses().size() == 1 && chain_.mmas.size() > before.mmas.size() &&
        iter_arg->result->layout == chain_.mmas.front()->result()->layout)
      return iter_arg->result;
    chain_ = before;
    return nullptr;
  }

  Value* last_from(Value* sum) {
    while (sum->uses().size() == 1 && sum->uses()[0].user->block() == sum->block()) {
      Value* next = through(sum->uses()[0]);
      if (!next) break;
      sum = next;
    }
    return sum;
  }

  llvm::function_ref<bool(const Op&)> takes_;
  SumChain chain_;
};

/// Goes from `use` to `last`, and gives whether there is a sum by then.
Value* trace_presence(Use use, const Value* last, Value* present, Values& at_products);

Value* presence_after_loop(const IterArg& sum, Value* present, Values& at_products) {
  Op& loop = *sum.initial.user;
  const auto through_body = [&](Value* at_start) {
    return trace_presence(sum.argument->uses()[0], sum.next_value(), at_start, at_products);
  };
  if (integer_of(present) == 1) return through_body(present);
  if (loop.is(OpKind::For) && sum.argument->uses()[0].user->is(OpKind::Mma)) {
    Builder inside(sum.argument->uses()[0].user), before(&loop);
    through_body(
        inside.math(Math::Or, {present, inside.math(Math::Greater, {loop.region().argument(0), loop.operand(0)})}));
    return before.math(Math::Or, {present, before.math(Math::Greater, {loop.operand(1), loop.operand(0)})});
  }
  Value* argument = add_carried(loop, present);
  argument->name = loop.results().back()->name = "has_sum";
  set_next(argument, through_body(argument));
  return loop.results().back();
}

Value* trace_presence(Use use, const Value* last, Value* present, Values& at_products) {
  while (true) {
    const auto iter_arg = carried_from(use);
    const Value* sum = iter_arg ? iter_arg->result : use.user->result(use.user->is(OpKind::Mma) ? 0 : use.index);
    if (iter_arg) present = presence_after_loop(*iter_arg, present, at_products);
    if (use.user->is(OpKind::Mma)) at_products.push_back(std::exchange(present, Builder(use.user).boolean(true)));
    if (sum == last) return present;
    use = sum->uses()[0];
  }
}

}  // namespace

std::vector<SumChain> sum_chains(const Block& scope, llvm::function_ref<bool(const Op&)> takes) {
  std::vector<SumChain> chains;
  llvm::DenseSet<const Op*> taken;
  const auto is_free = [&](const Op& mma) { return !taken.contains(&mma) && takes(mma); };
  walk(scope, [&](Op& op) {
    for (unsigned index = 0; (is_loop(op) || op.is(OpKind::Mma)) && index < op.operands().size(); ++index) {
      auto chain = ChainBuilder(is_free).from({&op, index});
      if (!chain) continue;
      taken.insert_range(chain->mmas);
      chains.push_back(std::move(*chain));
    }
  });
  return chains;
}

bool is_chained(const IterArg& sum) {
  const auto takes = [](const Op& mma) { return is_asynchronous_mma(mma); };
  return ChainBuilder(takes).from(sum.initial).has_value();
}

Values presence_of_sums(const SumChain& chain) {
  Values present;
  Value* at_end =
      trace_presence(chain.start, chain.end, Builder(chain.start.user).boolean(!is_zero(chain.initial())), present);
  present.push_back(at_end);
  return present;
}

void update_in_place(const SumChain& chain, Value* tile, llvm::ArrayRef<Value*> present) {
  for (Value* ready : chain.awaited) {
    Op& wait = *ready->op();
    const unsigned index = ready->index();
    ready->replace_uses_with(wait.operand(index));
    wait.erase_operand(index);
    wait.erase_result(index);
  }
  for (const auto [mma, has_sum] : llvm::zip(chain.mmas, present)) {
    mma->set_operand(2, tile);
    if (integer_of(has_sum) != 1) mma->add_operand(has_sum);
    mma->result()->storage = Storage::Tensor;
  }
}

Value* tensor_tile(Builder& builder, Buffer& buffer, Value* stage) {
  Value* tile =
      builder.create(OpKind::TensorTile, stage ? Values{stage} : Values(), {buffer.type}, BufferRef{&buffer})->result();
  tile->storage = Storage::Tensor;
  return tile;
}

TensorTransfer tensor_transfer(const Op& mma) {
  const auto& product = mma.as<MmaAttributes>();
  return {mma.result()->layout, product.row_warps, product.column_warps};
}

void load_end(const SumChain& chain, Builder& builder, Value* tile, Value* present) {
  Op* load = builder.create(OpKind::TensorLoad, {tile}, {chain.end->type}, tensor_transfer(*chain.mmas.front()));
  if (integer_of(present) != 1) load->add_operand(present);
  chain.end->replace_uses_with(&load->result()->describe_as(*chain.end));
}

}  // namespace tile2cu::transforms

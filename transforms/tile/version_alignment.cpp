// The part of versioning that makes good the vectors which earlier passes have hoped for. An access whose alignment is
// neither proved nor assumed tests it, and falls back on vectors that are cut at run time.
//
// The mere presence of a fallback costs the aligned side registers, and keeps nvcc from moving loads and conversions
// across the branch. So the launcher of the first variant makes all tests too, and passes the answer as a constant.
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "ir/analysis/effects.h"
#include "ir/clone.h"
#include "transforms/layout/vectors.h"
#include "transforms/tile/narrow_grid.h"
#include "transforms/tile/version.h"

namespace tile2cu::transforms {
namespace {

using Tests = Assumptions::Needs;

Transfer& transfer_of(Op& access) { return access.as<AccessAttributes>().transfer; }

bool implies(const Tests& tests, const Value* value, int64_t divisor) {
  return llvm::any_of(
      tests, [&](const Multiple& test) { return test.divisor >= divisor && same_expression(test.value, value); });
}

bool is_defined_before(const Value* value, Op& op) {
  const Op* here = op.ancestor_in(value->block());
  return here && (!value->op() || value->op()->is_before(*here));
}

/// A value that follows from the parameters, computed anew unless `op` can see it.
Value* value_before(Value* value, Op& op) {
  if (is_defined_before(value, op)) return value;
  const Op& source = *value->op();
  const Values operands =
      llvm::map_to_vector<4>(source.operands(), [&](Value* part) { return value_before(part, op); });
  return Builder(&op).create(source.kind, operands, {value->type}, source.attributes)->result();
}

Value* or_all_aligned(Value* condition, Builder& builder) {
  return builder.math(Math::Or, {builder.create(OpKind::AllAligned, {}, {Type{Scalar::Bool}})->result(), condition});
}

/// The promise goes below the conversions, which the printer looks through.
Value* as_multiple(Value* value, int64_t divisor, Builder& builder) {
  const Op* conversion = defined_by(value, Math::Convert);
  if (!conversion || !conversion->operand(0)->element().is_integer()) return builder.assume(value, {divisor});
  return builder.convert(as_multiple(conversion->operand(0), divisor, builder), value->element());
}

/// Moves before `head` what `op` needs from between them. False, with nothing moved, if that is more than arithmetic.
bool hoist_operands_of(Op& op, Op& head) {
  llvm::SmallPtrSet<const Op*, 8> needed;
  for (llvm::SmallVector<const Op*> work{&op}; !work.empty();) {
    for (const Value* operand : work.pop_back_val()->operands()) {
      if (!operand || is_defined_before(operand, head)) continue;
      if (!is_pure(*operand->op())) return false;
      if (needed.insert(operand->op()).second) work.push_back(operand->op());
    }
  }
  for (Op* between = head.next(); between != &op;) {
    Op* passed = std::exchange(between, between->next());
    if (needed.contains(passed)) passed->move_before(&head);
  }
  return true;
}

/// Of elements that are cut without shifts, which take no further registers.
bool is_last_store(const Op& op) {
  return op.is(OpKind::Store) && !op.parent() && op.next()->is(OpKind::Yield) && access_of(op).element().bytes() >= 4;
}

class AlignmentVersioner {
 public:
  AlignmentVersioner(Kernel& kernel, const Plan& plan) : kernel_(kernel), plan_(plan), facts_(kernel, plan) {}

  void run() {
    std::vector<Op*> accesses;
    walk(kernel_.body, [&](Op& op) {
      if (is_moved_by_threads(op) && transfer_of(op).vector > 1) accesses.push_back(&op);
    });
    Tests hoped;
    for (Op* access : accesses) {
      const std::optional<Tests> tests = transfer_of(*access).is_cut ? std::nullopt : tests_of(*access);
      if (!tests || (!tests->empty() && is_served_before(*tests))) {
        fall_back(*access);
      } else {
        add_tests(hoped, *tests);
        pending_[access].tests = *tests;
      }
    }
    for (Op* store : collect(kernel_.body, OpKind::TmaStore)) {
      if (!transfer_of(*store).map) continue;
      Access access = access_of(*store);
      const Multiple end{dimension_along(access, transfer_of(*store).axis)->end,
                         kVectorBytes / access.element().bytes()};
      add_tests(hoped, facts_.tests_for(end).value_or(Tests{}));
    }
    for (Op* access : accesses) test_end(*access, hoped);
    llvm::erase_if(accesses, [&](const Op* access) { return !pending_.contains(access); });
    const NarrowGrid grid(kernel_, plan_, accesses);
    // A second instance doubles nvcc's time. For one store at the kernel's end it would save a single branch.
    is_worth_instance_ = accesses.size() != 1 || !is_last_store(*accesses.front());
    for (Op* access : accesses) {
      if (pending_.contains(access))
        version(access->is(OpKind::Load) ? gather_loads(*access) : std::vector{access}, grid);
    }
    Value* all_aligned = facts_.condition_on_host(at_launch_);
    Builder host(kernel_.schedule.host, nullptr);
    kernel_.schedule.all_aligned = conjunction(host, all_aligned, tests_grid_ ? grid.condition(host) : nullptr);
    for (Op* store : collect(kernel_.body, OpKind::TmaStore)) version_tma_store(*store);
  }

 private:
  struct Wish {
    Tests tests;
    /// Under the tests, no vector straddles the end of its row.
    bool ends_on_vector = false;
  };

  /// None if nothing that all threads share would show the access to be aligned.
  std::optional<Tests> tests_of(Op& access) {
    Tests tests;
    const Transfer& transfer = transfer_of(access);
    for (const Multiple& need : alignment_needs(access, transfer.vector, transfer.is_rounded)) {
      // An address that pipelining has hidden from the analysis is tested as it is.
      const Multiple whole{need.factor ? need.factor : need.value, need.divisor};
      const std::optional<Tests> own = facts_.tests_for(need);
      if (!own && !whole.value->type.is_scalar()) return std::nullopt;
      add_tests(tests, own.value_or(Tests{whole}));
    }
    return tests;
  }

  /// Whether a launch that passes `tests` takes the variant before this one.
  bool is_served_before(const Tests& tests) const {
    return plan_.preferred && llvm::all_of(plan_.preferred->assumptions, [&](const Assumption& assumption) {
             return assumption.promise.divisor == 1 || implies(tests, assumption.value, assumption.promise.divisor);
           });
  }

  /// A row mostly ends on a whole vector if some array's stride is as long, and its bound then takes one test a vector.
  void test_end(Op& op, const Tests& hoped) {
    const auto entry = pending_.find(&op);
    if (entry == pending_.end()) return;
    Wish& wish = entry->second;
    Access access = access_of(op);
    const auto tests = facts_.tests_for({{dimension_along(access, transfer_of(op).axis)->end, transfer_of(op).vector}});
    const auto is_hoped = [&](const Multiple& test) { return implies(hoped, test.value, test.divisor); };
    if (tests && !tests->empty() && llvm::all_of(*tests, is_hoped)) {
      add_tests(wish.tests, *tests);
      wish.ends_on_vector = true;
    }
    if (wish.tests.empty()) pending_.erase(entry);
  }

  /// Moves the loads that follow `head` up to it, and gives them all. They share a branch, since a side that unpacks
  /// what it has loaded would wait for that before the next load starts.
  std::vector<Op*> gather_loads(Op& head) {
    constexpr int64_t kMostBytes = 128;
    const auto bytes = [](Op& load) { return transfer_of(load).layout.registers() * load.result()->element().bytes(); };
    const auto is_free = [](const Op& op) {
      return is_pure(op) && (op.result()->storage != Storage::Registers || is_view(op) || op.is(Math::Convert));
    };
    std::vector<Op*> loads{&head};
    int64_t held = bytes(head);
    for (Op* next = head.next(); next->is(OpKind::Load) || next->is(OpKind::Check) || is_free(*next);) {
      Op& op = *std::exchange(next, next->next());
      if (!pending_.contains(&op)) continue;
      held += bytes(op);
      if (held > kMostBytes || !hoist_operands_of(op, head)) break;
      if (loads.back()->next() != &op) op.move_before(loads.back()->next());
      loads.push_back(&op);
    }
    return loads;
  }

  Value* condition_before(Op& op, const Tests& tests, const NarrowGrid* grid) {
    Builder builder(&op);
    Value* condition = condition_for(tests, builder, [&](Value* value) { return value_before(value, op); });
    if (grid) condition = conjunction(builder, condition, grid->condition(builder));
    const auto is_known = [&](const Multiple& test) { return facts_.is_known_at_launch(test.value); };
    if (!plan_.may_assume || !is_worth_instance_ || !llvm::all_of(tests, is_known)) return condition;
    add_tests(at_launch_, tests);
    tests_grid_ |= grid != nullptr;
    return or_all_aligned(condition, builder);
  }

  /// Without its tensor map, a TMA store is made by the lanes of each warp.
  void version_tma_store(Op& store) {
    const TensorMap* map = transfer_of(store).map;
    if (map && !map->condition) return;
    Op* by_threads = &store;
    if (map) {
      Schedule& schedule = kernel_.schedule;
      if (tested_maps_.insert(map).second) {
        Builder host(schedule.host, nullptr);
        schedule.all_aligned = conjunction(host, schedule.all_aligned, map->condition);
      }
      Cloner cloner;
      for (const Value* parameter : schedule.host.arguments())
        cloner.map(parameter, kernel_.body.argument(parameter->index()));
      Builder builder(&store);
      Value* has_map = cloner.clone_with_operands(map->condition, schedule.host, builder);
      by_threads = branch_on(or_all_aligned(has_map, builder), &store).region(1).front();
    }
    Transfer& transfer = transfer_of(*by_threads);
    transfer = {.axis = transfer.axis, .layout = transfer.layout, .is_fallback = map != nullptr};
  }

  void version(llvm::ArrayRef<Op*> accesses, const NarrowGrid& grid) {
    Tests tests;
    for (const Op* access : accesses) add_tests(tests, pending_.at(access).tests);
    const bool narrows = llvm::any_of(accesses, [&](const Op* access) { return grid.helps(*access); });
    const Op& branch = branch_on(condition_before(*accesses.front(), tests, narrows ? &grid : nullptr), accesses);
    for (const auto [original, copy] : llvm::zip(accesses, branch.region(1).ops())) {
      if (pending_.at(original).ends_on_vector) promise_end(*original);
      if (narrows) grid.rely(*original);
      pending_.erase(original);
      transfer_of(*copy).is_fallback = true;
      fall_back(*copy);
    }
  }

  static void promise_end(Op& op) {
    Access access = access_of(op);
    Value*& end = dimension_along(access, transfer_of(op).axis)->end;
    Builder builder(&op);
    end = as_multiple(end, transfer_of(op).vector, builder);
    set_access(op, access);
  }

  bool is_read_by_descriptors(const Buffer& buffer) const {
    const auto is_its = [&](const Value* tile) {
      return tile->storage == Storage::Shared && &buffer_of(tile) == &buffer;
    };
    return llvm::any_of(collect(kernel_.body, OpKind::Mma), [&](const Op* mma) {
      return reads_descriptors(*mma) && llvm::any_of(mma->operands(), is_its);
    });
  }

  /// Makes an access right at any address.
  void fall_back(Op& op) {
    Transfer& transfer = transfer_of(op);
    Access access = access_of(op);
    const Dimension& row = *dimension_along(access, transfer.axis);
    // cp.async moves no less than an aligned word. A plain copy is one that has ended early.
    if (op.is(OpKind::CopyAsync) && access.element().bytes() < 4) {
      op.kind = OpKind::Copy;
      // The readers of a queue fence what cp.async has written, but not what another thread has.
      if (const Buffer& buffer = buffer_of(access.shared); buffer.queue && is_read_by_descriptors(buffer))
        Builder::after(&op).create(OpKind::ProxyFence);
    }
    // Loads and stores can cope with a vector across the start of a row, if that is position 0.
    const bool starts_on_vector = std::min(facts_.divisor(row.first), facts_.divisor(row.origin)) >= transfer.vector;
    const bool copes = integer_of(row.first) == 0 && (row.end || row.extent) && access.element().bytes() < 4 &&
                       (op.is(OpKind::Load) || op.is(OpKind::Store));
    // Pairs gain nothing over single elements, and those of a flat copy are coalesced.
    transfer.is_cut =
        transfer.vector >= 4 && (row.folds() || ((!row.first || starts_on_vector || copes) && !transfer.is_flat));
    transfer.is_rounded = false;
    if (!transfer.is_cut) transfer.vector = 1;
  }

  Kernel& kernel_;
  const Plan& plan_;
  Assumptions facts_;
  /// The accesses that still need a branch.
  llvm::DenseMap<const Op*, Wish> pending_;
  /// The tests that `Schedule::all_aligned` stands for.
  Tests at_launch_;
  bool is_worth_instance_ = true;
  bool tests_grid_ = false;
  llvm::SmallPtrSet<const TensorMap*, 2> tested_maps_;
};

}  // namespace

void version_alignment(Kernel& kernel, const Plan& plan) { AlignmentVersioner(kernel, plan).run(); }

}  // namespace tile2cu::transforms

// A sweep saves the trips through shared memory between its stages, and pays with margins that neighbours compute too,
// and with registers for the rows that it keeps. Dynamic programming over the stages finds the cheapest cuts.
#include "transforms/layout/sweep_plans.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/bit.h>
#include <llvm/Support/MathExtras.h>

#include <cmath>
#include <map>
#include <numeric>

#include "ir/analysis/effects.h"
#include "ir/analysis/slices.h"
#include "ir/roles.h"
#include "transforms/cost/budget.h"
#include "transforms/cost/parameters.h"
#include "transforms/cost/work.h"
#include "transforms/layout/vectors.h"
#include "transforms/layout/windows.h"

namespace tile2cu::transforms {
namespace {

double registers_for(Element element) { return is_narrow_integer(element) ? 0.5 : std::max(element.bytes() / 4, 1); }

/// Of moving `count` elements in vectors that start `pitch` elements apart from lane to lane.
Work row_work(Element element, double count, int64_t vector, int64_t pitch) {
  const int64_t bytes = std::max<int64_t>(vector * element.bytes(), 4);
  const int64_t conflicts = std::gcd(std::max<int64_t>(pitch * element.bytes() / bytes, 1), kWavefrontBytes / bytes);
  const int64_t words = bytes / 4;
  const Work move{.instructions = 1, .shared_cycles = static_cast<double>(words * conflicts)};
  // Narrow elements are taken out of their words, or put into them.
  return move * std::ceil(count / static_cast<double>(vector)) +
         Work{.instructions = element.bytes() < 4 ? count / 2 : 0};
}

/// Of a thread's share of a whole tile, on its way into a buffer or out of one.
Work whole_tile_work(const Type& type, int warps) {
  const double count = static_cast<double>(type.size()) / (warps * kWarpSize);
  const double vectors = count * type.element.bytes() / kVectorBytes;
  return {.instructions = vectors, .shared_cycles = 4 * vectors};
}

Work barrier_among(int warps) { return {.barriers = warps > 1 ? 2 : 0.5}; }

/// Of having a tile in shared memory. A load gets there as a copy.
Work input_work(Value* tile, int warps) {
  const bool is_loaded = !loads_of(trace_axes(stored_form(tile)).tile).empty();
  return is_loaded ? Work{} : whole_tile_work(tile->type, warps) + barrier_among(warps);
}

/// Chooses the patch for one run of stages.
class PatchSearch {
 public:
  PatchSearch(Sweep sweep, llvm::ArrayRef<Value*> staged, int warps)
      : sweep_(std::move(sweep)), staged_(staged), warps_(warps), store_(first_store(sweep_)) {
    for (const ChainStage& stage : sweep_.stages) instructions_[stage.shape] += stage.instructions;
    for (Value* tile : staged) {
      if (stored_form(tile) != tile) instructions_[tile->shape()] += 1;
    }
    sweep_.patch = sweep_.counts = Shape(sweep_.shape.size(), 1);
    try_from(0, int64_t{warps} * kWarpSize);
  }

  std::optional<Sweep> best;
  /// Of one warp.
  double least = INFINITY;

 private:
  void try_from(int axis, int64_t threads) {
    if (axis == static_cast<int>(sweep_.shape.size())) return finish(threads);
    if (axis == sweep_.axis) return try_from(axis + 1, threads);
    const int64_t length = sweep_.shape[axis];
    for (const int64_t extent : {1, 2, 4, 8, 12, 16, 24, 32}) {
      sweep_.patch[axis] = extent;
      sweep_.counts[axis] = llvm::divideCeilSigned(length, extent);
      if (sweep_.counts[axis] <= threads) try_from(axis + 1, threads / sweep_.counts[axis]);
      if (extent >= length) return;
    }
  }

  /// The threads that the other axes leave share the rows.
  void finish(int64_t threads) {
    const int axis = sweep_.axis;
    if (axis >= 0) {
      sweep_.patch[axis] = llvm::divideCeilSigned(sweep_.shape[axis], threads);
      sweep_.counts[axis] = llvm::divideCeilSigned(sweep_.shape[axis], sweep_.patch[axis]);
    }
    if (2 * product(sweep_.counts) <= int64_t{warps_} * kWarpSize) return;

    double kept = 0, at_hand = 0, code = 0;
    int64_t deepest = 0;
    const auto row_registers = [&](const Value* tile) {
      return static_cast<double>(product(sweep_.row(tile->shape()))) * registers_for(tile->element());
    };
    for (const auto& [tile, depth] : sweep_.depths) {
      kept += static_cast<double>(depth) * row_registers(tile);
      deepest = std::max(deepest, depth);
    }
    for (const ChainStage& stage : sweep_.stages) at_hand = std::max(at_hand, row_registers(stage.op->result()));
    const double room = std::min<double>(kMostSweepRegisters, register_limit(warps_) - kScalarRegisters);
    const double spare = room - kept - kRowsAtHand * at_hand;
    if (spare < 0) return;

    sweep_.store = spare >= kStoredRowRegisters && can_store_rows() ? store_ : nullptr;
    Work work = sweep_.store && sweep_.outputs.size() == 1 ? Work{} : barrier_among(warps_);
    for (const auto& [shape, instructions] : instructions_) {
      work.instructions += instructions * static_cast<double>(product(sweep_.share(shape)));
      code += instructions * static_cast<double>(product(sweep_.row(shape)));
    }
    for (Value* tile : staged_) work += transfer_work(stored_form(tile)->type) + input_work(tile, warps_);
    for (const Value* tile : sweep_.outputs) {
      const Work addresses{.instructions = kStoredRowInstructions * static_cast<double>(sweep_.patch.front())};
      work += transfer_work(tile->type) + (sweep_.is_stored(tile) ? addresses : whole_tile_work(tile->type, warps_));
    }
    if (code * static_cast<double>(sweep_.lead() + 1) > kCachedInstructions) return;

    sweep_.unroll = unroll_factor(code, deepest);
    // With no more rows in an iteration than it keeps, those move from register to register.
    if (sweep_.unroll && sweep_.unroll <= deepest)
      work.instructions += kept * static_cast<double>(sweep_.patch[axis]) / sweep_.unroll;
    if (work.issue_slots() >= least) return;
    least = work.issue_slots();
    best = sweep_;
  }

  /// Each thread then stores one vector of a row, side by side with its neighbours, and none beyond the tile.
  bool can_store_rows() const {
    if (!store_) return false;
    const Shape &counts = sweep_.counts, &patch = sweep_.patch;
    const int64_t bytes = patch[1] * access_of(*store_).element().bytes();
    return counts[0] * patch[0] == sweep_.shape[0] && counts[1] * patch[1] == sweep_.shape[1] &&
           kVectorBytes % bytes == 0 && bytes >= 4 && bytes * counts[1] >= 2 * kSectorBytes &&
           layout_of_stored_rows(sweep_, warps_);
  }

  Work transfer_work(const Type& type) const {
    const Shape share = sweep_.share(type.shape);
    return row_work(type.element, static_cast<double>(share.back()), sweep_.vector(type.element), sweep_.patch.back()) *
           static_cast<double>(product(llvm::ArrayRef(share).drop_back()));
  }

  int unroll_factor(double code, int64_t deepest) const {
    const int64_t rows = sweep_.axis < 0 ? 1 : sweep_.patch[sweep_.axis];
    const int64_t most = std::max<int64_t>(std::llround(kMostUnrolledInstructions / std::max(code, 1.0)), 1);
    if (rows <= most) return 0;
    // What a factor leaves over is a second copy of the code.
    for (int64_t factor = deepest + 1; factor <= most; ++factor) {
      if (rows % factor == 0) return static_cast<int>(factor);
    }
    return static_cast<int>(std::min(deepest + 1, most));
  }

  Sweep sweep_;
  llvm::ArrayRef<Value*> staged_;
  int warps_;
  Op* store_;
  /// For each element of the tiles of a shape.
  std::map<Shape, double> instructions_;
};

class CutSearch {
 public:
  CutSearch(const Chain& chain, int warps) : chain_(chain), warps_(warps), best_(chain.size() + 1) {
    const int size = static_cast<int>(chain.size());
    for (Route& route : llvm::drop_begin(best_)) route.slots = INFINITY;
    for (const auto [number, stage] : llvm::enumerate(chain)) {
      for (const StageInput& input : stage.inputs) readers_[input.tile].push_back(static_cast<int>(number));
    }
    for (int first = 0; first < size; ++first) {
      const double before = best_[first].slots;
      const bool may_start = first == 0 || is_neck(first);
      const double usual = usual_work(chain[first]).issue_slots();
      without_sweeps_ += usual;
      offer(first + 1, {before + usual, first});
      int deadline = size;
      for (int end = first + 1; may_start && end <= size; ++end) {
        deadline = std::min(deadline, chain[end - 1].deadline);
        if (end > deadline) break;
        try_sweep(first, end, before);
      }
    }
  }

  SweepPlan plan() const {
    if (best_.back().slots > kSweepGain * without_sweeps_) return {.issue_slots = without_sweeps_ * warps_};
    SweepPlan plan{.issue_slots = best_.back().slots * warps_};
    for (int end = static_cast<int>(chain_.size()); end > 0; end = best_[end].from) {
      if (best_[end].sweep) plan.sweeps.insert(plan.sweeps.begin(), *best_[end].sweep);
    }
    return plan;
  }

 private:
  /// The cheapest way through the stages before one.
  struct Route {
    double slots = 0;
    int from = 0;
    std::optional<Sweep> sweep;
  };

  void offer(int end, Route route) {
    // Of equal ones, the first has the longest sweep.
    if (route.slots < best_[end].slots - 1) best_[end] = std::move(route);
  }

  /// The results of some stages that later ones or other operations need; none unless they have one shape.
  Values passed_on(int first, int end) const {
    Values tiles;
    for (const ChainStage& stage : llvm::ArrayRef(chain_).slice(first, end - first)) {
      for (const auto [result, reader] : llvm::zip(stage.op->results(), stage.last_readers)) {
        if (reader < end) continue;
        if (!tiles.empty() && tiles.front()->shape() != result->shape()) return {};
        tiles.push_back(result);
      }
    }
    return tiles;
  }

  /// Whether it is the first stage to read a tile, and takes windows of it. Only there can a cut save margins.
  bool is_neck(int number) const {
    return llvm::any_of(chain_[number].inputs, [&](const StageInput& input) {
      return input.has_windows() && readers_.at(input.tile).front() == number;
    });
  }

  /// Each thread has a compact patch of the stage, and reads its windows from a buffer.
  Work usual_work(const ChainStage& stage) {
    const auto [entry, is_new] = layouts_.try_emplace(stage.shape);
    if (is_new) {
      const auto* windowed = llvm::find_if(stage.inputs, [](const StageInput& input) { return input.has_windows(); });
      const Type& type = windowed == stage.inputs.end() ? stage.op->result()->type : stored_form(windowed->tile)->type;
      const int axis = type.rank() - 1;
      entry->second = patch_layout(stage.shape, axis, longest_run(type.element, stage.shape, axis, warps_), warps_);
    }
    const Layout& layout = entry->second;
    Work work{.instructions = stage.instructions * static_cast<double>(layout.registers())};
    for (const StageInput& input : stage.inputs) {
      const Value* stored = stored_form(input.tile);
      if (input.is_free || (!input.has_windows() && loads_of(stored).empty())) continue;
      const int64_t run = layout.run_length(layout.rank() - 1),
                    reads = reads_of_windows(layout.sliced(stored->shape()), input.reach);
      const auto length = static_cast<double>(run + input.reach.back());
      Work all = row_work(stored->element(), length, std::gcd(run, kVectorBytes / stored->element().bytes()), run) *
                     (static_cast<double>(reads) / length) +
                 input_work(input.tile, warps_);
      if (stored != input.tile) all.instructions += static_cast<double>(reads);
      work += all * (1 / static_cast<double>(readers_.at(input.tile).size()));
    }
    return work;
  }

  void try_sweep(int first, int end, double before) {
    Sweep sweep{.stages = llvm::ArrayRef(chain_).slice(first, end - first), .outputs = passed_on(first, end)};
    if (sweep.outputs.empty()) return;
    sweep.shape = sweep.outputs.front()->shape();
    const int last = static_cast<int>(sweep.shape.size()) - 1;
    llvm::SmallSetVector<Value*, 4> inputs, staged;
    Shape reach(sweep.shape.size());
    for (const ChainStage& stage : sweep.stages) {
      for (const StageInput& input : stage.inputs) {
        llvm::transform(llvm::zip(reach, input.reach), reach.begin(),
                        [](auto pair) { return std::max(std::get<0>(pair), std::get<1>(pair)); });
        if (input.producer >= first) continue;
        // Rows run along the last axis.
        if (input.has_windows() && halo_axis(stored_form(input.tile)) != last) return;
        inputs.insert(input.tile);
        if (!input.is_free) staged.insert(input.tile);
      }
    }
    if (*llvm::max_element(reach) == 0 || sweep.shape.back() == 1) return;
    sweep.inputs = inputs.takeVector();
    for (int axis = 0; axis < last; ++axis) {
      const auto worth = [&](int each) { return std::pair(reach[each], sweep.shape[each]); };
      if (sweep.axis < 0 || worth(axis) > worth(sweep.axis)) sweep.axis = axis;
    }
    for (const ChainStage& stage : sweep.axis < 0 ? llvm::ArrayRef<ChainStage>() : sweep.stages) {
      for (const StageInput& input : stage.inputs) {
        if (const int64_t depth = input.reach[sweep.axis])
          sweep.depths[input.tile] = std::max(sweep.depths.lookup(input.tile), depth);
      }
    }
    const PatchSearch search(std::move(sweep), staged.getArrayRef(), warps_);
    if (search.best) offer(end, {before + search.least, first, search.best});
  }

  const Chain& chain_;
  int warps_;
  std::vector<Route> best_;
  double without_sweeps_ = 0;
  std::map<Shape, Layout> layouts_;
  /// The stages that read a tile.
  llvm::DenseMap<const Value*, llvm::SmallVector<int>> readers_;
};

/// Whether enough such warps share a multiprocessor, and hold the tiles that no sweep takes row by row.
bool has_room(const Kernel& kernel, llvm::ArrayRef<Sweep> sweeps, int warps) {
  llvm::DenseSet<const Value*> swept = coordinate_functions(kernel.body);
  llvm::DenseSet<const Op*> stages;
  for (const Sweep& sweep : sweeps) {
    int64_t bytes = 0;
    for (Value* tile : llvm::concat<Value* const>(sweep.inputs, sweep.outputs))
      bytes += swept.contains(tile) || sweep.is_stored(tile) ? 0 : stored_form(tile)->type.bytes();
    if (bytes > kMostSweptBytes * warps) return false;
    for (const ChainStage& stage : sweep.stages) stages.insert(stage.op);
  }
  bool fits = true;
  const auto is_stage = [&](const Op* op) {
    while (op && !stages.contains(op)) op = op->parent();
    return op != nullptr;
  };
  walk(kernel.body, [&](Op& op) {
    for (const Value* tile : is_stage(&op) || is_view(op) ? Values() : op.results()) {
      const bool is_held = !swept.contains(tile) && !is_halo(tile) && llvm::none_of(sweeps, [&](const Sweep& sweep) {
        return llvm::is_contained(sweep.inputs, tile);
      });
      fits &= !is_held || tile->type.bytes() <= kMostHeldBytes * kWarpSize * warps;
    }
  });
  return fits;
}

}  // namespace

Shape Sweep::share(const Shape& tile) const {
  Shape lengths = patch;
  for (int along = 0; along < static_cast<int>(tile.size()); ++along)
    lengths[along] = tile[along] == 1 ? 1 : patch[along] + margin(tile, along);
  return lengths;
}

Shape Sweep::row(const Shape& tile) const {
  Shape lengths = share(tile);
  if (axis >= 0) lengths[axis] = 1;
  return lengths;
}

int64_t Sweep::lead() const {
  int64_t rows = 0;
  for (const auto& [tile, depth] : depths) rows = std::max(rows, margin(tile->shape(), axis));
  return rows;
}

int64_t Sweep::vector(Element element) const { return std::gcd(patch.back(), kVectorBytes / element.bytes()); }

Op* first_store(const Sweep& sweep) {
  Op* last = sweep.stages.back().op;
  Op* first = nullptr;
  for (const Value* tile : sweep.outputs) {
    for (const Use& use : tile->uses()) {
      Op* user = use.user->ancestor_in(last->block());
      const bool is_stage = llvm::any_of(sweep.stages, [&](const ChainStage& stage) { return stage.op == user; });
      if (!is_stage && (!first || user->is_before(*first))) first = user;
    }
  }
  if (!first || !first->is(OpKind::Store) || sweep.shape.size() != 2 || contiguous_axis(*first) != 1) return nullptr;
  Access access = access_of(*first);
  const auto is_tile = [](const Value* operand) { return operand && !operand->type.is_scalar(); };
  if (!llvm::is_contained(sweep.outputs, access.data) || access.data->uses().size() > 1 ||
      llvm::count_if(first->operands(), is_tile) > 1 || first->as<AccessAttributes>().shape != sweep.shape ||
      llvm::count(first->as<AccessAttributes>().axes, 0) != 1)
    return nullptr;
  for (const Op* op = last->is_before(*first) ? last->next() : first; op != first; op = op->next()) {
    if (!only_computes(*op)) return nullptr;
  }
  // A load in a branch stays in the loop, where it would come after some rows have been stored.
  const auto may_load = [](const ChainStage& stage) {
    return !only_computes(*stage.op) && !collect(stage.op->region(), OpKind::If).empty();
  };
  return llvm::none_of(sweep.stages, may_load) ? first : nullptr;
}

std::optional<Layout> layout_of_stored_rows(const Sweep& sweep, int warps) {
  const Shape row{product(sweep.counts), 1, sweep.patch[1]};
  return layout_of_patches(row, warps).reshaped(row, {sweep.counts[0], sweep.shape[1]});
}

SweepPlan plan_sweeps(const Chain& chain, int warps) { return CutSearch(chain, warps).plan(); }

int warps_for_sweeps(const Kernel& kernel, int warps) {
  const std::vector<Chain> chains = has_own_roles(kernel) ? std::vector<Chain>() : find_chains(kernel);
  int best = warps;
  double least = INFINITY;
  for (int count = warps; count > 0 && !chains.empty(); count = static_cast<int>(llvm::bit_floor(count - 1U))) {
    SweepPlan all;
    for (const Chain& chain : chains) {
      const SweepPlan plan = plan_sweeps(chain, count);
      llvm::append_range(all.sweeps, plan.sweeps);
      all.issue_slots += plan.issue_slots;
    }
    if (all.issue_slots >= least * kFurtherGain ||
        (count < warps && (all.sweeps.empty() || !has_room(kernel, all.sweeps, count))))
      continue;
    least = all.issue_slots;
    best = count;
  }
  return best;
}

}  // namespace tile2cu::transforms

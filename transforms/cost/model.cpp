#include "transforms/cost/model.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include <cmath>
#include <numbers>

#include "ir/analysis/effects.h"
#include "ir/builder.h"
#include "ir/pairs.h"
#include "ir/roles.h"
#include "transforms/cost/budget.h"
#include "transforms/cost/instructions.h"
#include "transforms/cost/parameters.h"
#include "transforms/cost/registers.h"
#include "transforms/cost/traffic.h"

namespace tile2cu::transforms {
namespace {

/// The cycles that the units take together.
double contended(const Busy& busy) {
  double sum = 0;
  for (const double cycles : busy.of) sum += std::pow(cycles, kContention);
  return std::pow(sum, 1 / kContention);
}

/// The cycles in which one of `warps` warps gets through its share, on its one scheduler. `issue` includes the gaps
/// between its instructions.
double serial_cycles(const Busy& busy, double issue, int warps) {
  const double arithmetic = std::max({issue, busy[Unit::Integer], busy[Unit::Double], busy[Unit::Special]});
  return (arithmetic + busy[Unit::Tensor]) / kIssueCycles / warps;
}

void raise_to(Stalls& time, const Stalls& other) {
  if (other.total() > time.total()) time = other;
}

/// The iterations that stand side by side in the code.
int64_t unroll_factor(const Op& loop) {
  // nvcc unrolls short loops unasked, but those of products are marked against it.
  constexpr int64_t kShortLoop = 8;
  const int64_t trips = trip_count(loop).value_or(1);
  if (const auto factor = loop.as<LoopHints>().unroll) return *factor ? std::min<int64_t>(*factor, trips) : trips;
  return trips <= kShortLoop && collect(loop.region(), OpKind::Mma).empty() ? trips : 1;
}

/// How far the copies of a window lie apart along an axis: all the way, unless a rolled loop moves it.
int64_t spread_of(const Value* offset, int64_t margin) {
  while (offset->op() && offset->op()->is(OpKind::Elementwise)) {
    const auto* moving =
        llvm::find_if_not(offset->op()->operands(), [](const Value* v) { return constant_of(v).has_value(); });
    if (moving == offset->op()->operands().end()) return margin;
    offset = *moving;
  }
  const Op* loop = offset->op() ? nullptr : offset->block()->parent();
  if (!loop || !loop->is(OpKind::For) || unroll_factor(*loop) == trip_count(*loop)) return margin;
  return std::min(margin, unroll_factor(*loop) - 1);
}

/// The elements that a thread reads if it takes the windows of a buffer at all offsets; 0 if `read` is of no window.
double window_footprint(const Op& read) {
  const Value *view = read.operand(0), *whole = slot_of(view)->result();
  if (view == whole || view->type.rank() != whole->type.rank()) return 0;
  const Layout& layout = read.as<SharedTransfer>().layout;
  const Op* window = defined_by(view, OpKind::Window);
  double elements = 1;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    int64_t run = 1;
    for (const Digit& digit :
         llvm::ArrayRef(layout.digits(axis)).take_while([](const Digit& d) { return d.owner == Owner::Register; }))
      run *= digit.extent;
    const int64_t runs = layout.extent(axis, Owner::Register) / run;
    const int64_t margin = whole->shape()[axis] - view->shape()[axis];
    if (margin < 0) return 0;
    elements *= static_cast<double>(runs * (run + (window ? spread_of(window->operand(1 + axis), margin) : margin)));
  }
  return elements;
}

class Estimator {
 public:
  explicit Estimator(const Kernel& kernel) : kernel_(kernel), pressure_(kernel), traffic_(kernel) {}

  Estimate run() {
    const Schedule& schedule = kernel_.schedule;
    const int warps = schedule.threads() / kWarpSize;
    Scope top{.warps = warps, .registers = register_limit(warps * std::max(schedule.occupancy, 1))};
    top.joins = true;
    if (!schedule.persistent) top.own[Unit::Issue] = kPrologueInstructions * warps * kIssueCycles;
    visit(kernel_.body, top);
    result_.cost = close(top);
    result_.elements = top.elements;
    const double misses = std::clamp(code_ / kCachedInstructions - 1, 0.0, 1.0) * fetched_;
    result_.cost.busy[Unit::Issue] += misses * kFetchCycles;
    result_.cost.alone += misses * kFetchCycles;
    if (!schedule.persistent) {
      result_.cost.busy[Unit::Launch] = kLaunchCycles / schedule.packed;
      result_.cost.stalls[Stall::Launch] = kLaunchLatency;
      result_.cost.alone += kLaunchLatency;
    }
    join_roles();
    const int64_t tiles = pressure_.peak(kernel_.body);
    result_.registers = tiles + kScalarRegisters;
    const int64_t taken = std::llround(static_cast<double>(tiles) * kRegisterInflation) + kScalarRegisters;
    result_.occupancy = occupancy_of(kernel_, std::min(taken, top.registers));
    return std::move(result_);
  }

 private:
  /// One run of a loop's body, a role or the kernel. Times count only latencies: ptxas moves loads ahead of the
  /// arithmetic, so what a warp waits for is the longest chain of dependent operations.
  struct Scope {
    int warps;
    /// What each thread may have, with those that can be spilled around the scope.
    int64_t registers;
    double runs = 1;
    /// The unrolled copies of the scope, and what they have read of each buffer: nvcc merges equal reads.
    double copies = 1;
    std::shared_ptr<llvm::DenseMap<const Buffer*, double>> read =
        std::make_shared<llvm::DenseMap<const Buffer*, double>>();

    /// Of its own operations, and of the loops and roles in it.
    Busy own;
    /// Its issue cycles, with the gaps that a lone warp leaves.
    double spaced_issue = 0;
    /// Of its stores beyond L1, for which nobody waits.
    Busy drained;
    Cost inner;
    llvm::DenseMap<const Value*, Stalls> ready{0};
    /// The last barrier, and the start of the latest operation.
    Stalls fence, issued;
    /// The least that an iteration takes, so that the copies which run ahead of it arrive in time.
    double shortest = 0;
    bool joins = false;
    int64_t elements = 1, spilled = 0;
  };

  Cost close(const Scope& scope) {
    Cost cost{.busy = scope.own, .stalls = scope.issued};
    // A spilled register is stored and loaded again, and L1 passes stores on.
    const double spills = static_cast<double>(scope.spilled) * scope.warps;
    cost.busy[Unit::Issue] += 4 * spills * kIssueCycles;
    cost.busy[Unit::Shared] += 4 * spills;
    cost.busy[Unit::Cache] += 4 * spills * kWavefrontBytes / kCacheBytesPerCycle;
    cost.stalls[Stall::Load] += static_cast<double>(scope.spilled) * kSpillLatency;
    result_.spilled = std::max(result_.spilled, scope.spilled);
    const double units = contended(cost.busy), serial = serial_cycles(cost.busy, scope.spaced_issue, scope.warps);
    // Warps that never meet drift apart, and fill each other's waits.
    cost.alone =
        scope.joins ? std::max(units, serial) + cost.stalls.total() : std::max(units, serial + cost.stalls.total());
    cost.busy.add(scope.drained);
    cost.add(scope.inner);
    if (scope.shortest > cost.alone) {
      cost.stalls[Stall::Load] += scope.shortest - cost.alone;
      cost.alone = scope.shortest;
    }
    return cost;
  }

  void visit(const Block& block, Scope& scope) {
    Cost roles;
    for (Op* op : block.ops()) {
      for (const Value* operand : op->operands()) raise_to(scope.issued, scope.ready.lookup(operand));
      if (is_loop(*op)) {
        visit_loop(*op, scope);
      } else if (op->is(OpKind::If)) {
        visit_branch(*op, scope);
      } else if (op->is(OpKind::Specialize)) {
        visit(op->region(), scope);
      } else if (op->is(OpKind::Role)) {
        const Cost role = cost_of_role(*op, scope);
        roles.busy.add(role.busy);
        if (role.alone > roles.alone) roles = {roles.busy, role.stalls, role.alone};
      } else {
        visit_operation(*op, scope);
      }
    }
    roles.alone = std::max(roles.alone, contended(roles.busy));
    scope.inner.add(roles);
  }

  /// A loop of the source that has been split between a producer and consumers goes at the pace of both.
  void join_roles() {
    for (LoopEstimate& producer : result_.loops) {
      const Op* role = role_of(*producer.loop);
      if (!role || !producer.loop->location) continue;
      const auto& attributes = role->as<RoleAttributes>();
      if (!is_producer(kernel_, attributes) && (!attributes.single_thread || attributes.is_issuer)) continue;
      for (LoopEstimate& consumer : result_.loops) {
        if (consumer.loop->location != producer.loop->location || role_of(*consumer.loop) == role) continue;
        producer.is_producers = true;
        const int steps = consumer.loop->as<LoopHints>().steps;
        consumer.cost.busy.add(producer.cost.busy, steps);
        consumer.cost.alone = std::max(consumer.cost.alone, producer.cost.alone * steps);
      }
    }
  }

  Cost cost_of_role(const Op& op, Scope& outer) {
    const auto& role = op.as<RoleAttributes>();
    // The issuer's products are shared out as if the consumers made them.
    Scope scope{.warps = role.is_issuer       ? kernel_.schedule.warps
                         : role.single_thread ? 1
                                              : role.warps,
                .registers = role.registers ? role.registers : outer.registers,
                .runs = outer.runs};
    visit(op.region(), scope);
    outer.elements = std::max(outer.elements, scope.elements);
    return close(scope);
  }

  /// Of two sides, the first is the usual one wherever the compiler has made the branch.
  void visit_branch(const Op& op, Scope& scope) {
    const auto is_doubled = [](const Value* value) {
      return defined_by(value, OpKind::For) && value->op()->as<LoopHints>().steps > 1;
    };
    // The assumed number of iterations leaves no step over.
    const bool is_remainder = llvm::any_of(op.region(1).yield()->operands(), is_doubled);
    const Block& side = op.region(is_remainder || op.region(0).front() == op.region(0).yield() ? 1 : 0);
    visit(side, scope);
    for (const auto [result, value] : llvm::zip(op.results(), side.yield()->operands()))
      scope.ready[result] = Stalls(scope.ready.lookup(value));
  }

  int64_t assumed_trips(const Op& loop) const {
    if (loop.as<LoopHints>().walks_grid) return 1;
    const auto is_data = [&](const Value* bound) { return traffic_.depends_on_data(bound); };
    const bool is_ragged = loop.is(OpKind::Loop) || llvm::any_of(loop.operands().take_front(kLoopBounds), is_data);
    return is_ragged && collect(loop.region(), OpKind::Mma).empty() ? kAssumedRaggedTrips
                                                                    : kAssumedTrips / loop.as<LoopHints>().steps;
  }

  void visit_loop(const Op& loop, Scope& outer) {
    const auto known = trip_count(loop);
    const int64_t trips = known.value_or(assumed_trips(loop));
    const auto factor = static_cast<double>(unroll_factor(loop));
    const bool is_straight = unroll_factor(loop) == known;
    Scope body{.warps = outer.warps, .registers = outer.registers, .runs = outer.runs * static_cast<double>(trips)};
    if (pressure_.peak(loop.region()) + kScalarRegisters > body.registers) body.registers += idle_gain(loop);
    body.copies = is_straight ? outer.copies * factor : factor;
    if (is_straight) {
      body.read = outer.read;
      folded_.insert(loop.region().argument(0));
    }
    const size_t index = result_.loops.size();
    result_.loops.emplace_back();
    visit(loop.region(), body);
    // Unrolled iterations wait side by side.
    if (factor > 1 && !body.joins) {
      Stalls share;
      share.add(body.issued, 1 / factor);
      body.issued = share;
    }
    if (!is_straight) body.own[Unit::Issue] += 3 * body.warps * kIssueCycles / factor;
    const Cost cost = close(body);
    result_.loops[index] = {&loop, cost, trips, !known, body.runs, body.elements, body.spilled};
    outer.inner.add(cost, static_cast<double>(trips));
    outer.elements = std::max(outer.elements, body.elements);
    outer.joins |= body.joins;
    if (body.shortest > 0 && !kernel_.schedule.persistent) outer.issued[Stall::Load] += kMemoryLatency;
    outer.fence = outer.issued;
  }

  /// What an outer loop does not use is among what this one does not use, and has been counted.
  int64_t idle_gain(const Op& loop) const {
    const Op* outer = loop.parent();
    while (outer && !is_loop(*outer)) outer = outer->parent();
    return pressure_.idle_in(loop) - (outer ? pressure_.idle_in(*outer) : 0);
  }

  /// The part of a read, or of the conversion of what it gives, that is not merged with an earlier one.
  double new_share(const Op& op, Scope& scope) {
    if (op.is(Math::Convert)) return shares_.lookup_or(op.operand(0), 1);
    const double footprint = op.is(OpKind::ReadShared) ? window_footprint(op) : 0;
    if (footprint == 0) return 1;
    double& read = (*scope.read)[&buffer_of(op.operand(0))];
    const double wanted = static_cast<double>(op.as<SharedTransfer>().layout.registers()) * scope.copies;
    const double fresh = std::clamp(footprint - read, 0.0, wanted);
    read += fresh;
    return shares_[op.result()] = fresh / wanted;
  }

  double issue_interval(const Op& op) const {
    if (op.is(OpKind::Mma)) return kProductIssueInterval;
    const bool is_arithmetic = op.is(OpKind::Elementwise) || is_combination(op);
    return is_arithmetic && (uses_tensor_cores_ || has_sweeps_) ? kAccumulatorIssueInterval : kIssueInterval;
  }

  /// Whether nvcc knows its result, or which operand it picks, once loops are unrolled.
  bool folds(const Op& op) {
    const auto is_folded = [&](const Value* value) { return folded_.contains(value); };
    if (op.is(OpKind::Pick)) return is_folded(op.operand(0));
    const bool is_known =
        op.is(OpKind::Constant) || (op.is(OpKind::Elementwise) && llvm::all_of(op.operands(), is_folded));
    if (is_known) folded_.insert(op.result());
    return is_known;
  }

  void visit_operation(const Op& op, Scope& scope) {
    if (folds(op)) return;
    Demand demand = is_access(op) ? traffic_.of(op, scope.warps) : demand_of(op, scope.warps);
    const double share = new_share(op, scope);
    if (demand.busy.most() > 0)
      result_.charges.emplace_back(Charge{&op, scope.runs}).busy.add(demand.busy, share * scope.runs);
    for (const Unit unit : {Unit::Cache, Unit::Memory}) {
      if (writes_global(op)) scope.drained[unit] += std::exchange(demand.busy[unit], 0);
    }
    scope.own.add(demand.busy, share);
    const double instructions = demand.busy[Unit::Issue] * share / kIssueCycles / scope.warps;
    scope.spaced_issue += demand.busy[Unit::Issue] * share * issue_interval(op);
    if (!op.is(OpKind::Mma)) {
      code_ += instructions * scope.copies;
      fetched_ += instructions * scope.runs;
    }
    if (op.is(OpKind::WriteShared)) scope.read->erase(&buffer_of(op.operand(0)));
    const int64_t lacking = pressure_.at(op) + kScalarRegisters - kRegisterSlack - scope.registers;
    scope.spilled = std::max(scope.spilled, lacking);
    if (is_access(op)) scope.elements = std::max(scope.elements, product(op.as<AccessAttributes>().shape));

    Stalls time = demand.joins ? scope.issued : scope.fence;
    for (const Value* operand : op.operands()) raise_to(time, scope.ready.lookup(operand));
    time.add(demand.latency);
    for (const Value* result : op.results()) {
      scope.ready[result] = time;
      if (result->storage == Storage::Registers) scope.elements = std::max(scope.elements, result->type.size());
    }
    scope.joins |= demand.joins;
    if (demand.joins) scope.fence = scope.issued = time;
    const Value* destination = is_access(op) && !writes_global(op) ? access_of(op).shared : nullptr;
    if (!destination) return;
    // A copy that does not run ahead is awaited where it stands.
    const int stages = buffer_of(destination).stages;
    if (stages == 1 && !(role_of(op) && kernel_.schedule.persistent && !enclosing_loop(op)))
      raise_to(scope.issued, time);
    if (stages > 1 && op.parent()) scope.shortest = std::max(scope.shortest, demand.latency.total() / (stages - 1));
  }

  const Kernel& kernel_;
  const RegisterPressure pressure_;
  const Traffic traffic_;
  const bool uses_tensor_cores_ =
      llvm::any_of(collect(kernel_.body, OpKind::Mma), [](const Op* op) { return is_on_tensor_cores(*op); });
  const bool has_sweeps_ = !collect(kernel_.body, OpKind::Patches).empty();
  llvm::DenseMap<const Value*, double> shares_;
  llvm::DenseSet<const Value*> folded_;
  /// The instructions in the code, and those that a warp goes through.
  double code_ = 0, fetched_ = 0;
  Estimate result_;
};

}  // namespace

void Cost::add(const Cost& other, double times) {
  busy.add(other.busy, times);
  stalls.add(other.stalls, times);
  alone += other.alone * times;
}

double Cost::cycles(int64_t blocks) const {
  // From `alone` for one block towards what the units take. Blocks do not dovetail perfectly, hence the squares.
  const double units = contended(busy), count = static_cast<double>(blocks);
  return std::sqrt(units * units + std::max(alone * alone - units * units, 0.0) / (count * count));
}

bool Cost::is_latency_bound(int64_t blocks) const { return cycles(blocks) > std::numbers::sqrt2 * contended(busy); }

const LoopEstimate* Estimate::spilling_loop() const {
  const auto worst = std::ranges::max_element(loops, {}, &LoopEstimate::spilled);
  return worst != loops.end() && worst->spilled > 0 ? &*worst : nullptr;
}

Estimate estimate(const Kernel& kernel) { return Estimator(kernel).run(); }

double thread_instructions(const Cost& cost) { return cost.busy[Unit::Issue] / kIssueCycles * kWarpSize; }

}  // namespace tile2cu::transforms

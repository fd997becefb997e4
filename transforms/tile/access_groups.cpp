#include "transforms/tile/access_groups.h"

#include <llvm/ADT/STLExtras.h>

#include <map>

#include "ir/analysis/effects.h"
#include "ir/builder.h"
#include "transforms/analysis/polynomials.h"
#include "transforms/layout/cells.h"

namespace tile2cu::transforms {
namespace {

/// The tile's shape without its last axes of length 1.
Shape shape_of_cells(const Op& op) {
  Shape shape = op.as<AccessAttributes>().shape;
  while (!shape.empty() && shape.back() == 1) shape.pop_back();
  return shape;
}

bool are_same_scalar(const Value* a, const Value* b) {
  return a == b || (a && b && integer_of(a) && integer_of(a) == integer_of(b));
}

/// An access, with all that sets it apart from the others of its group gathered in one offset.
struct Member {
  Member(Op& access_op, Polynomials& polynomials) : op(&access_op), access(access_of(access_op)), root(access.base) {
    for (; defined_by(root, Math::Offset); root = root->op()->operand(0))
      offset.add(polynomials.of(root->op()->operand(1)));
    const Shape shape = shape_of_cells(access_op);
    for (Dimension& dimension : access.dimensions) {
      if (dimension.axis >= std::ssize(shape)) dimension.axis = -1;
    }
    llvm::erase_if(access.dimensions, [&](const Dimension& dimension) {
      const auto origin = dimension.origin ? integer_of(dimension.origin) : 0;
      if (dimension.axis >= 0 || dimension.first || dimension.end || integer_of(dimension.stride) != 1 || !origin)
        return false;
      if (dimension.extent && integer_of(dimension.extent) == cell_stride(access_op)) place = origin;
      beyond_base += *origin;
      return true;
    });
    offset.add(Polynomial::of(beyond_base));
  }

  /// In elements, if that is all in which the two differ.
  std::optional<int64_t> distance_to(const Member& other) const {
    const auto are_same = [](const Dimension& a, const Dimension& b) {
      return a.axis == b.axis && are_same_scalar(a.origin, b.origin) && are_same_scalar(a.stride, b.stride) &&
             are_same_scalar(a.first, b.first) && are_same_scalar(a.end, b.end) && a.border.kind == b.border.kind;
    };
    if (op->kind != other.op->kind || root != other.root || access.mask != other.access.mask ||
        shape_of_cells(*op) != shape_of_cells(*other.op) ||
        (op->is(OpKind::Load) && access.data != other.access.data) ||
        !llvm::equal(access.dimensions, other.access.dimensions, are_same))
      return std::nullopt;
    return Polynomial(other.offset).add(offset, -1).constant();
  }

  Op* op;
  Access access;
  Value* root;
  Polynomial offset;
  /// The part of the offset that dimensions had.
  int64_t beyond_base = 0;
  /// Its place in the cell, if the array has a dimension for that.
  std::optional<int64_t> place;
  bool is_merged = false;
};

/// By their place in the cell.
using Group = std::map<int64_t, Member*>;

class GroupMerger {
 public:
  explicit GroupMerger(Kernel& kernel) : kernel_(kernel) {}

  bool has_changed = false;

  void run(Block& block) {
    // Members stand near one another. This keeps the time linear.
    constexpr size_t kMostCompared = 32;
    std::vector<Member> members;
    for (Op* op : block.ops()) {
      for (const auto& region : op->regions()) run(*region);
      if (cell_stride(*op) && !may_be_shared(kernel_, op->operand(0))) members.emplace_back(*op, polynomials_);
    }
    for (size_t next = 0; next < members.size(); ++next) {
      if (members[next].is_merged) continue;
      const Group group = group_of(llvm::MutableArrayRef(members).drop_front(next).take_front(kMostCompared));
      if (can_merge(group)) merge(group);
    }
  }

 private:
  /// The group of the first of `members`.
  static Group group_of(llvm::MutableArrayRef<Member> members) {
    const Member& first = members.front();
    const int64_t stride = cell_stride(*first.op);
    Group near;
    for (Member& other : members) {
      const auto distance = other.is_merged ? std::nullopt : first.distance_to(other);
      if (distance && *distance > -stride * stride && *distance < stride) near.emplace(*distance, &other);
    }
    const int64_t place = first.place.value_or(-near.begin()->first % stride);
    Group group;
    for (const auto& [distance, member] : near) {
      if (place + distance >= 0 && place + distance < stride) group.emplace(place + distance, member);
    }
    return group;
  }

  /// Loads happen where the first of them stood, and stores where the last did.
  static Group::value_type leader_of(const Group& group) {
    return *llvm::min_element(group, [](const auto& a, const auto& b) {
      return a.second->op->is(OpKind::Load) ? a.second->op->is_before(*b.second->op)
                                            : b.second->op->is_before(*a.second->op);
    });
  }

  bool can_move(const Op& access, const Op& target, const Group& group) const {
    const auto is_member = [&](const Op& op) {
      return llvm::any_of(group, [&](const auto& entry) { return entry.second->op == &op; });
    };
    bool is_free = true;
    const auto visit = [&](Op& op) {
      if (is_member(op)) return;
      is_free &= is_access(op) || is_opaque(op) ? !conflict(kernel_, op, access)
                                                : !has_effect(op) || op.is(OpKind::Check) || op.is(OpKind::Yield);
    };
    for (const Op* from = &access; is_free && from != &target;) {
      Op* op = access.is(OpKind::Load) ? from->previous() : from->next();
      visit(*op);
      for (const auto& region : op->regions()) walk(*region, visit);
      from = op;
    }
    return is_free;
  }

  bool can_merge(const Group& group) {
    constexpr int64_t kWidestPixelWithGaps = 8;
    if (group.empty()) return false;
    const Member& leader = *leader_of(group).second;
    const int64_t stride = cell_stride(*leader.op);
    const bool has_places = llvm::all_of(group, [](const auto& entry) { return entry.second->place == entry.first; });
    // What lies in a gap has to be a part of the array, and no other block's to write.
    if (std::ssize(group) < stride &&
        (!leader.op->is(OpKind::Load) || !has_places ||
         stride * leader.access.element().bytes() > kWidestPixelWithGaps || is_array_written(kernel_, *leader.op)))
      return false;
    // Otherwise one member of a row could have the address of another in the next, and their order would count.
    const auto keeps_places = [&](const Dimension& dimension) {
      return dimension.axis < 0 || facts_.residue(dimension.stride, stride) == 0;
    };
    if (leader.op->is(OpKind::Store) && !has_places && !llvm::all_of(leader.access.dimensions, keeps_places))
      return false;
    return llvm::all_of(group, [&](const auto& entry) { return can_move(*entry.second->op, *leader.op, group); });
  }

  void merge(const Group& group) {
    const auto [place, leader] = leader_of(group);
    Builder builder(leader->op);
    Access access = leader->access;
    if (leader->beyond_base != place) {
      const Polynomial start = Polynomial(leader->offset).add(Polynomial::of(-place));
      access.base = builder.math(Math::Offset, {leader->root, build(start, builder)});
    }
    AccessAttributes attributes = leader->op->as<AccessAttributes>();
    Shape one = shape_of_cells(*leader->op);
    const int last = static_cast<int>(one.size());
    attributes.shape = one;
    attributes.shape.push_back(cell_stride(*leader->op));
    one.push_back(1);
    access.dimensions.push_back({.axis = last, .stride = builder.integer(Scalar::I64, 1)});

    const bool loads = leader->op->is(OpKind::Load);
    for (const auto& [position, member] : loads ? Group() : group) {
      Value* whole = builder.broadcast(access_of(*member->op).data, member->op->as<AccessAttributes>().shape);
      Value* part = builder.reshape(whole, one);
      access.data = position == 0 ? part : builder.concatenate(access.data, part, last);
    }
    const Op* merged = builder.access(leader->op->kind, access, attributes);
    for (const auto& [position, member] : loads ? group : Group()) {
      Values offsets(last, builder.integer(Scalar::I32, 0));
      offsets.push_back(builder.integer(Scalar::I32, position));
      Value* old = member->op->result();
      Value* part = builder.reshape(builder.window(merged->result(), one, offsets, Shape(last + 1, 1)), old->shape());
      part->name = old->name;
      old->replace_uses_with(part);
    }
    for (Member* member : llvm::make_second_range(group)) {
      member->op->erase();
      member->is_merged = true;
    }
    has_changed = true;
  }

  Kernel& kernel_;
  /// They know only scalars, none of which is erased.
  ScalarAnalysis facts_;
  Polynomials polynomials_{facts_};
};

}  // namespace

int64_t cell_stride(const Op& op) {
  constexpr int64_t kWidestCellBytes = 32;
  if (!op.is(OpKind::Load) && !op.is(OpKind::Store)) return 0;
  Access access = access_of(op);
  const Shape shape = shape_of_cells(op);
  const auto is_tile = [](const Value* value) { return value && !value->type.is_scalar(); };
  if (shape.empty() || shape.back() <= kLongestCellAxis || access.offsets || is_tile(access.base) ||
      is_tile(access.mask))
    return 0;
  const auto folds_members = [&](const Dimension& each) { return each.axis >= std::ssize(shape) && each.folds(); };
  if (llvm::any_of(access.dimensions, folds_members)) return 0;
  const Dimension* row = dimension_along(access, static_cast<int>(shape.size()) - 1);
  const int64_t stride = row ? integer_of(row->stride).value_or(0) : 0;
  return stride > 1 && stride <= kLongestCellAxis && stride * access.element().bytes() <= kWidestCellBytes ? stride : 0;
}

bool merge_access_groups(Kernel& kernel) {
  GroupMerger merger(kernel);
  merger.run(kernel.body);
  return merger.has_changed;
}

}  // namespace tile2cu::transforms

#include "frontend/lower/locals.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "frontend/lower/refusal.h"
#include "frontend/lower/tidy.h"

namespace tile2cu::frontend {
namespace {

using ir::OpKind;

constexpr Address kFirstConstant = Address{1} << 28;
constexpr int kSpeculatedOperations = 8;

Datum pointer_to(Address first, size_t count) {
  Datum pointer;
  pointer.offset = first;
  pointer.targets.push_back({first, first + static_cast<Address>(count)});
  return pointer;
}

bool can_speculate(const ir::Block& block, Speculation speculation) {
  int budget = speculation == Speculation::Cheap ? kSpeculatedOperations : 0;
  for (const ir::Op* op = block.front(); op; op = op->next()) {
    if (op->result_count() == 1 && ir::constant_of(op->result())) continue;
    if (!is_cheap_and_safe(*op) || --budget < 0) return false;
  }
  return true;
}

}  // namespace

Locals::Locals(ir::Builder& builder) : builder_(builder), cells_(1), frames_{{&builder.block(), 1, {}}} {}

Locals::Cell& Locals::cell(Address address) {
  if (address >= kFirstConstant) return constants_[address - kFirstConstant];
  if (address >= top()) refuse("a local variable is used after the end of its life; return or keep it by value");
  return cells_[address];
}

Datum Locals::allocate(llvm::ArrayRef<CellType> types) {
  if (top() > kMaxLiveCells) {
    refuse("the kernel's local variables and temporaries exceed the limit of ", kMaxLiveCells, " scalars and tiles");
  }
  const Datum pointer = pointer_to(top(), types.size());
  for (const CellType& type : types) cells_.push_back({{}, &type, {}, frames_.size() - 1, type.is_reference});
  return pointer;
}

Datum Locals::allocate_constant(llvm::ArrayRef<CellType> types, llvm::ArrayRef<ir::Value*> values) {
  const Datum pointer = pointer_to(kFirstConstant + static_cast<Address>(constants_.size()), types.size());
  for (const auto [type, value] : llvm::zip_equal(types, values)) constants_.push_back({value, &type, {}, 0, true});
  return pointer;
}

Address Locals::allocate_flag(llvm::StringRef name, ir::Value* initial) {
  static const CellType kFlag{{ir::Scalar::Bool}};
  cells_.push_back({initial, &kFlag, name.str(), frames_.size() - 1, false, true});
  return top() - 1;
}

bool Locals::is_dangling(const Datum& pointer) const {
  return llvm::any_of(pointer.targets,
                      [&](AddressRange range) { return range.begin >= top() && range.begin < kFirstConstant; });
}

void Locals::name_content(Cell& held) {
  ir::Value* value = held.content.value;
  if (held.is_flag || !value || held.content.is_local() || ir::defined_by(value, OpKind::Constant)) return;
  if (value->name.empty()) value->name = held.name;
}

void Locals::name(Address first, int64_t count, llvm::StringRef variable) {
  if (variable.empty()) return;
  for (Address address = first; address < first + count; ++address) {
    Cell& held = cell(address);
    if (count > 1 && !held.type->is_named) continue;
    held.name = count > 1 ? cat(variable, held.type->suffix) : variable.str();
    name_content(held);
  }
}

void Locals::freeze(Address first, int64_t count) {
  for (Address address = first; address < first + count; ++address) {
    cell(address).is_frozen = !cell(address).type->is_mutable;
  }
}

void Locals::carry(Address address, size_t loop_depth) {
  Cell& held = cell(address);
  Frame& loop = frames_[loop_depth];
  Datum argument = held.content;
  if (argument.is_local()) {
    argument.offset = argument.targets.front().begin;
    argument.stride = 1;
  }
  argument.value = loop.block->add_argument(argument.is_local() ? ir::Type{ir::Scalar::I32} : held.type->type);
  argument.value->name = held.name;
  loop.saved.push_back({address, held.content, held.depth, argument});
  held.content = argument;
  held.depth = loop_depth;
}

Datum Locals::read(Address address) {
  const Cell& held = cell(address);
  if (held.is_frozen || held.type->is_empty()) return held.content;
  // It is not yet known whether a later statement of an enclosing loop assigns the cell.
  for (auto loop = llvm::upper_bound(loop_depths_, held.depth); loop != loop_depths_.end(); ++loop) {
    carry(address, *loop);
  }
  return held.content;
}

void Locals::write(Address address, const Datum& datum) {
  if (address >= kFirstConstant) refuse("a constant cannot be modified");
  Cell& held = cell(address);
  if (held.type->is_empty()) return;
  if (address < first_writable_) {
    refuse("a role cannot assign ", held.name.empty() ? "a variable" : cat("'", held.name, "'"),
           " from outside it; work on a copy, and pass results through a channel or a shared array");
  }
  if (held.depth < frames_.size() - 1) {
    frames_.back().saved.push_back({address, held.content, held.depth, {}});
    held.depth = frames_.size() - 1;
  }
  held.content = datum;
  name_content(held);
}

llvm::SmallVector<Address> Locals::candidates(const Datum& pointer, const ir::Type& type) {
  llvm::SmallSetVector<Address, 8> found;
  if (!pointer.value) {
    // The statement may never run, so this is no error yet.
    if (!pointer.reaches(pointer.offset)) {
      builder_.create(OpKind::Trap, {}, {}, ir::Text{"an index lies outside its local array"});
      return {};
    }
    if (overlays(cell(pointer.offset).type->type, type)) return {pointer.offset};
  } else {
    for (const AddressRange range : pointer.targets) {
      for (Address address = range.begin; address < range.end; ++address) {
        const bool in_step = (address - pointer.offset) % pointer.stride == 0;
        if (in_step && overlays(cell(address).type->type, type)) found.insert(address);
      }
    }
  }
  if (found.empty()) refuse("a local variable cannot be accessed as a type of another size; use shifts or a bit cast");
  return llvm::SmallVector<Address>(found.getArrayRef());
}

ir::Value* Locals::points_at(const Datum& pointer, Address address) {
  return builder_.math(ir::Math::Equal, pointer.value, address - pointer.offset);
}

Datum Locals::load(const Datum& pointer, const ir::Type& type) {
  Datum result;
  const auto addresses = candidates(pointer, type);
  for (const Address address : llvm::reverse(addresses)) {
    const Datum content = reinterpret(builder_, read(address), type);
    result =
        address == addresses.back() ? content : choose(builder_, points_at(pointer, address), content, result, type);
  }
  return result;
}

void Locals::store(const Datum& pointer, const Datum& datum, const ir::Type& type) {
  for (const Address address : candidates(pointer, type)) {
    const ir::Type& held = cell(address).type->type;
    const Datum content = reinterpret(builder_, datum, held);
    if (!pointer.value) {
      write(address, content);
    } else if (!cell(address).is_frozen) {
      write(address, choose(builder_, points_at(pointer, address), content, read(address), held));
    }
  }
}

bool Locals::can_view_as(const Datum& pointer, llvm::ArrayRef<CellType> types) {
  const ir::Type& first = types.front().type;
  bool uniform = llvm::all_of(types, [&](const CellType& type) { return overlays(type.type, first); });
  for (const AddressRange range : pointer.targets) {
    for (Address address = range.begin; uniform && address < range.end; ++address) {
      uniform = overlays(cell(address).type->type, first);
    }
  }
  if (uniform) return true;
  // Otherwise only the object's own type will do; a character type is how programs ask for bytes.
  if (pointer.value || (types.size() == 1 && first.element.is_integer() && first.element.bits() == 8)) return false;
  Address address = pointer.offset;
  return llvm::all_of(
      types, [&](const CellType& type) { return pointer.reaches(address) && cell(address++).type->type == type.type; });
}

void Locals::move_builder() { builder_ = ir::Builder(*frames_.back().block, builder_.location); }

void Locals::open(ir::Block& block) {
  frames_.push_back({&block, top(), {}});
  move_builder();
}

Arm Locals::suspend() {
  const Frame frame = std::move(frames_.back());
  frames_.pop_back();
  Arm arm{frame.block, {}};
  for (const Saved& saved : frame.saved) {
    Cell& held = cell(saved.address);
    arm.writes.insert({saved.address, held.content});
    held.content = saved.content;
    held.depth = saved.depth;
  }
  release(frame.first_cell);
  move_builder();
  return arm;
}

void Locals::resume(const Arm& arm) {
  open(*arm.block);
  for (const auto& [address, datum] : arm.writes) write(address, datum);
}

void Locals::join(ir::Op& branch, const Arm& taken, const Arm& otherwise, Speculation speculation) {
  ir::Builder in_taken(*taken.block, branch.location), in_otherwise(*otherwise.block, branch.location);
  llvm::SmallSetVector<Address, 8> written;
  written.insert_range(llvm::make_first_range(taken.writes));
  written.insert_range(llvm::make_first_range(otherwise.writes));

  std::vector<std::pair<Address, Alternatives>> differing;
  for (const Address address : written) {
    const auto at_end = [&](const Arm& arm) {
      return arm.writes.contains(address) ? arm.writes.lookup(address) : read(address);
    };
    const Datum first = at_end(taken), second = at_end(otherwise);
    if (first == second) {
      write(address, first);
    } else {
      differing.emplace_back(address, alternatives(in_taken, first, in_otherwise, second, cell(address).type->type));
    }
  }

  if (can_speculate(*taken.block, speculation) && can_speculate(*otherwise.block, speculation)) {
    for (const Arm* arm : {&taken, &otherwise}) {
      for (ir::Op* op : arm->block->ops()) op->move_before(&branch);
    }
  }
  const bool is_empty = taken.block->empty() && otherwise.block->empty();
  ir::Builder after(*branch.block(), branch.location);
  ir::Values first_yield, second_yield;
  for (const auto& [address, both] : differing) {
    const bool known_outside = both.first->block() != taken.block && both.second->block() != otherwise.block;
    // A flag that only records which way the branch went is the condition itself.
    if (is_empty || (known_outside && cell(address).is_flag)) {
      write(address, both.with(after.select(branch.operand(0), both.first, both.second)));
      continue;
    }
    first_yield.push_back(both.first);
    second_yield.push_back(both.second);
    ir::Value* result = branch.add_result(both.first->type);
    result->name = cell(address).name;
    write(address, both.with(result));
  }
  in_taken.yield(first_yield);
  in_otherwise.yield(second_yield);
  if (is_empty) branch.erase();
}

void Locals::open_loop(ir::Block& block) {
  loop_depths_.push_back(frames_.size());
  open(block);
}

void Locals::close_loop(LoopDraft& draft) {
  const std::vector<Saved> touched = frames_.back().saved;
  loop_depths_.pop_back();
  const Arm body = suspend();
  ir::Builder before(draft.op), inside(*body.block, draft.op->location);

  std::vector<std::pair<Address, Alternatives>> changed;
  llvm::SmallDenseMap<ir::Value*, ir::Value*> unchanged;
  for (const Saved& saved : touched) {
    const Datum initial = read(saved.address), next = body.writes.lookup(saved.address);
    const Cell& held = cell(saved.address);
    ir::Value* argument = saved.argument.value;
    if (argument && next == saved.argument) {
      unchanged[argument] =
          initial.is_local() ? index_of(before, initial, next.offset) : value_of(before, initial, held.type->type);
      continue;
    }
    const Alternatives both = alternatives(before, initial, inside, next, held.type->type);
    if (argument && both.form.targets != initial.targets) {
      refuse("a pointer to a local variable that a loop changes must point into the same variable before and ",
             "throughout the loop; use an index instead");
    }
    draft.carried.push_back({both.first, argument, both.second, held.name});
    changed.emplace_back(saved.address, both);
  }

  const auto resolve = [&](ir::Value*& value) { value = unchanged.lookup_or(value, value); };
  // In the order of the arguments, so that the lists of uses do not depend on addresses.
  for (ir::Value* argument : body.block->arguments())
    argument->replace_uses_with(unchanged.lookup_or(argument, argument));
  for (CarriedValue& carried : draft.carried) resolve(carried.next);
  resolve(draft.again);

  const ir::Values results = finish_loop(draft);
  for (size_t i = 0; i < changed.size(); ++i) write(changed[i].first, changed[i].second.with(results[i]));
}

}  // namespace tile2cu::frontend

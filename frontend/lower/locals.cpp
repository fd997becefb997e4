#include "frontend/lower/locals.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/SetVector.h>

#include "frontend/lower/refusal.h"
#include "frontend/lower/tidy.h"

namespace tile2cu::frontend {
namespace {

using ir::OpKind;

constexpr Address kFirstConstant = Address{1} << 28;
/// Where the addresses of bytes start, and how many each cell sets aside.
constexpr Address kFirstByte = Address{1} << 29, kBytesForCell = 16;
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
  for (const CellType& type : types) {
    cells_.push_back(
        {.type = &type, .depth = frames_.size() - 1, .is_frozen = type.is_reference, .first = pointer.offset});
  }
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

void Locals::thaw(const Datum& object, int64_t count) {
  if (!object.is_fixed() || is_constant(object.offset)) return;
  for (Address address = object.offset; address < object.offset + count && object.reaches(address); ++address) {
    cell(address).is_frozen = cell(address).type->is_reference;
  }
}

void Locals::own(const Datum& object, const void* owner) {
  for (Address address = object.offset; object.reaches(address); ++address) cell(address).owner = owner;
}

const void* Locals::owner_of(Address address) {
  return is_constant(address) || address < top() ? cell(address).owner : nullptr;
}

void Locals::retire(const Datum& object) {
  for (Address address = object.offset; object.reaches(address); ++address) cell(address).is_retired = true;
}

bool Locals::is_table(const Datum& pointer) {
  return llvm::all_of(pointer.targets, [&](AddressRange range) {
    return llvm::all_of(llvm::seq(range.begin, range.end), [&](Address address) {
      const Cell& held = cell(address);
      const ir::Value* value = held.content.value;
      if (!held.owner || held.type->is_empty()) return held.owner != nullptr;
      return value && (value->op() ? held.is_frozen && ir::constant_of(value) : !value->block()->parent());
    });
  });
}

bool Locals::holds_results(AddressRange range) {
  return llvm::any_of(llvm::seq(range.begin, range.end), [&](Address address) {
    const Cell& held = cell(address);
    const ir::Value* value = held.content.value;
    return !held.type->is_empty() && (!value || (value->op() && !ir::constant_of(value)));
  });
}

bool Locals::is_constant(Address address) { return address >= kFirstConstant; }

void Locals::carry(Address address, size_t loop_depth) {
  Cell& held = cell(address);
  Frame& loop = frames_[loop_depth];
  Datum argument = held.content;
  if (argument.is_local()) {
    argument.offset = argument.origin();
    argument.stride = 1;
  }
  argument.value = loop.block->add_argument(argument.is_local() ? ir::Type{ir::Scalar::I32} : held.type->type);
  argument.value->name = held.name;
  if (const ir::Value* initial = held.content.value) argument.value->type.names = initial->type.names;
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
  if (held.is_retired) throw NotInMemory(pointer_to(address, 1));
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
  if (found.empty()) throw NotInMemory(pointer);
  return llvm::SmallVector<Address>(found.getArrayRef());
}

ir::Value* Locals::points_at(const Datum& pointer, Address address) {
  return builder_.math(ir::Math::Equal, pointer.value, address - pointer.offset);
}

Datum Locals::as_bytes(const Datum& pointer) {
  if (pointer.counts_bytes()) return pointer;
  const AddressRange range = pointer.targets.front();
  if (pointer.targets.size() > 1 || is_constant(range.begin) || !pointer.reaches(pointer.offset))
    throw NotInMemory(pointer);
  const Cell& held = cell(pointer.offset);
  Datum bytes;
  bytes.targets = pointer.targets;
  bytes.first_byte = kFirstByte + held.first * kBytesForCell;
  bytes.offset = bytes.first_byte + held.type->byte_offset;
  if (!pointer.value) return bytes;
  // What counts cells at run time can count bytes only if the cells are evenly spaced.
  const int64_t size = held.type->type.bytes();
  for (Address address = range.begin; address < range.end; ++address) {
    const CellType& type = *cell(address).type;
    if (type.is_empty() || type.byte_offset != held.type->byte_offset + (address - pointer.offset) * size)
      throw NotInMemory(pointer);
  }
  bytes = bytes.moved(builder_, pointer.value, size);
  bytes.stride *= pointer.stride;
  return bytes;
}

llvm::SmallVector<CellType> Locals::byte_candidates(const Datum& pointer, const ir::Type& type) {
  constexpr size_t kMostChoices = 64;
  const int64_t start = pointer.offset - pointer.first_byte;
  if (!pointer.value) return {{type, start}};
  int64_t first = INT64_MAX, end = 0;
  for (const AddressRange range : pointer.targets) {
    for (Address address = range.begin; address < range.end; ++address) {
      const CellType& held = *cell(address).type;
      first = std::min(first, held.byte_offset);
      end = std::max(end, held.byte_offset + held.type.bytes());
    }
  }
  llvm::SmallVector<CellType> found;
  for (int64_t byte = first; byte < end; ++byte) {
    if ((byte - start) % pointer.stride == 0) found.push_back({type, byte});
    if (found.size() > kMostChoices) throw NotInMemory(pointer);
  }
  return found;
}

llvm::SmallVector<Address> Locals::cells_under(const Datum& pointer, const CellType& place) {
  llvm::SmallSetVector<Address, 8> found;
  int64_t covered = 0;
  for (const AddressRange range : pointer.targets) {
    for (Address address = range.begin; address < range.end; ++address) {
      const CellType& held = *cell(address).type;
      const int64_t first = std::max(held.byte_offset, place.byte_offset);
      const int64_t end = std::min(held.byte_offset + held.type.bytes(), place.byte_offset + place.type.bytes());
      if (held.is_empty() || first >= end || !found.insert(address)) continue;
      // Only the members of a library's union share bytes.
      if (!held.type.is_scalar() || !place.type.is_scalar() || first < covered) throw NotInMemory(pointer);
      covered = end;
    }
  }
  return llvm::SmallVector<Address>(found.getArrayRef());
}

Datum Locals::load_bytes(const Datum& pointer, const ir::Type& type) {
  Datum result;
  const auto places = byte_candidates(pointer, type);
  for (const CellType& place : llvm::reverse(places)) {
    llvm::SmallVector<CellType> types;
    llvm::SmallVector<Datum> contents;
    for (const Address address : cells_under(pointer, place)) {
      types.push_back(*cell(address).type);
      contents.push_back(read(address));
    }
    const Datum content = assemble(builder_, types, contents, place);
    result = &place == &places.back()
                 ? content
                 : choose(builder_, points_at(pointer, pointer.first_byte + place.byte_offset), content, result, type);
  }
  return result;
}

void Locals::store_bytes(const Datum& pointer, const Datum& datum, const ir::Type& type) {
  for (const CellType& place : byte_candidates(pointer, type)) {
    for (const Address address : cells_under(pointer, place)) {
      const CellType& held = *cell(address).type;
      const Datum old = read(address), content = overwrite(builder_, held, old, place, datum);
      if (!pointer.value) {
        write(address, content);
      } else if (!cell(address).is_frozen) {
        write(address,
              choose(builder_, points_at(pointer, pointer.first_byte + place.byte_offset), content, old, held.type));
      }
    }
  }
}

Datum Locals::load(const Datum& pointer, const ir::Type& type) {
  if (pointer.counts_bytes()) return load_bytes(pointer, type);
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
  if (pointer.counts_bytes()) return store_bytes(pointer, datum, type);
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

bool Locals::can_view_as(const Datum& pointer, llvm::ArrayRef<CellType> types, int64_t bytes) {
  const ir::Type& first = types.front().type;
  const auto is_nth = [&](const CellType& type, int64_t index, int64_t start) {
    return overlays(type.type, first) && (type.is_empty() || type.byte_offset == start + index * first.bytes());
  };
  bool uniform = types.front().is_empty() || bytes == std::ssize(types) * first.bytes();
  for (const auto [index, type] : llvm::enumerate(types)) uniform &= is_nth(type, static_cast<int64_t>(index), 0);
  for (const AddressRange range : pointer.targets) {
    for (Address address = range.begin; uniform && address < range.end; ++address) {
      uniform = is_nth(*cell(address).type, address - range.begin, cell(range.begin).type->byte_offset);
    }
  }
  if (uniform) return true;
  // Otherwise only the object's own type will do; a character type is how programs ask for bytes.
  if (pointer.value || (types.size() == 1 && first.element.is_integer() && first.element.bits() == 8)) return false;
  Address address = pointer.offset;
  return llvm::all_of(types, [&](const CellType& type) {
    if (!pointer.reaches(address)) return false;
    const CellType& held = *cell(address++).type;
    return held.type == type.type && held.byte_offset - cell(pointer.offset).type->byte_offset == type.byte_offset;
  });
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
    // The body has been written for the objects that the pointer could reach before the loop.
    if (argument && both.form.targets != initial.targets) throw NotInMemory(both.form);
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

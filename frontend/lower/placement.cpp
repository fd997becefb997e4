// Where objects lie. A variable is cells until its address is needed, as for a tile of pointers; then the kernel is
// lowered again with it in memory. What nothing writes becomes a table: a `__device__` array, or the kernel's parameter
// itself. Anything else becomes a shared array.
#include <clang/AST/ASTLambda.h>
#include <clang/AST/Mangle.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/StringExtras.h>

#include "frontend/lower/interpreter.h"
#include "frontend/lower/pointers.h"
#include "frontend/spelling.h"

namespace tile2cu::frontend {
namespace {

/// Each costs an attempt.
constexpr size_t kMaxObjectsInMemory = 256;
/// A larger constant never becomes cells.
constexpr int64_t kMostConstantBytes = 8192;
/// A larger table is read from memory, and not by selects, if the index comes from the data; or in any case.
constexpr int64_t kMostSelectsByData = 64, kMostSelects = 1024;
/// A tile from constants is a function of its coordinates, which any thread can compute, unless it has more numbers.
constexpr int64_t kMostSelectsInTile = 16;

/// Whether unrolling the loops around it could make a constant of it. Looks through `depth` operations.
bool follows_from_counters(const ir::Value* index, int depth) {
  const ir::Op* op = index->op();
  if (!op) return index->block()->parent() && ir::is_loop(*index->block()->parent());
  if (!op->is(ir::OpKind::Elementwise)) return op->is(ir::OpKind::Constant);
  return depth > 0 &&
         llvm::all_of(op->operands(), [&](const ir::Value* part) { return follows_from_counters(part, depth - 1); });
}

/// Whether only tile code can run the function, or the lambda's own function.
bool is_tile_only(const clang::DeclContext* scope) {
  while (clang::isLambdaCallOperator(scope)) scope = scope->getParent()->getParent();
  const auto* function = llvm::dyn_cast<clang::FunctionDecl>(scope);
  return function && llvm::any_of(function->redecls(), [](const clang::Decl* each) {
           return has_annotation(*each, "tile2cu.tile") || has_annotation(*each, "tile2cu.kernel");
         });
}

std::string in_unnamed_namespace(llvm::StringRef comment, llvm::StringRef definition) {
  return cat(comment.empty() ? "" : cat("// ", comment, "\n"), "namespace {\n", definition, "}  // namespace\n");
}

}  // namespace

std::optional<LowerOptions> Interpreter::next_attempt(const Refusal& refusal) {
  const auto* needed = dynamic_cast<const NotInMemory*>(&refusal);
  std::map<const void*, Placement> moved;
  for (const AddressRange range : needed ? llvm::ArrayRef(needed->targets) : llvm::ArrayRef<AddressRange>()) {
    const void* owner = locals_.owner_of(range.begin);
    if (!owner) continue;
    const bool could_be_table = !options_.placements.contains(owner) && !locals_.holds_results(range);
    moved[owner] = could_be_table ? Placement::table : Placement::shared_array;
  }
  for (const auto& [owner, placement] : moved) {
    const auto [known, is_new] = options_.placements.try_emplace(owner, placement);
    has_moved_objects_ |= is_new || std::exchange(known->second, placement) != placement;
  }
  if (!has_moved_objects_ || options_.placements.size() > kMaxObjectsInMemory) return std::nullopt;
  return options_;
}

void Interpreter::allow_moving(const Datum& place, QualType type, const void* owner) {
  const ObjectLayout& layout = types_.layout(type);
  if (place.is_local() && !layout.has_tile && !layout.has_overlap) locals_.own(place, owner);
}

Datum Interpreter::make_object(const void* owner, llvm::StringRef name, QualType type,
                               llvm::function_ref<void(const Datum&)> fill) {
  const auto placed = options_.placements.find(owner);
  const bool is_placed = placed != options_.placements.end();
  if (is_placed && options_.placements.size() == kMaxObjectsInMemory) {
    refuse("the kernel reaches the limit of ", kMaxObjectsInMemory, " local variables whose address is needed; ",
           "gather them in arrays");
  }
  const Datum place =
      is_placed && placed->second == Placement::shared_array ? shared_object(name, type) : allocate(type);
  allow_moving(place, type, owner);
  fill(place);
  if (!is_placed || !place.is_local()) return place;
  ir::Value* table = table_like(place, type, name, owner);
  if (!table) throw NotInMemory(place);
  locals_.retire(place);
  return table;
}

Datum Interpreter::place_parameter(const clang::ParmVarDecl& parameter, const Datum& argument) {
  const QualType type = parameter.getType();
  if (type->isReferenceType() || !argument.is_fixed()) return argument;
  if (!options_.placements.contains(&parameter)) {
    if (types_.is_plain(type)) allow_moving(argument, type, &parameter);
    return argument;
  }
  return make_object(&parameter, parameter.getName(), type, [&](const Datum& place) {
    const bool is_large = !place.is_local() && !types_.layout(type).is_value && !types_.layout(type).has_volatile;
    ir::Value* table = is_large ? table_like(argument, type, parameter.getName(), nullptr) : nullptr;
    copy(place, table ? table : argument, type, type.getUnqualifiedType());
  });
}

ir::Value* Interpreter::shared_object(llvm::StringRef name, QualType type) {
  const ir::Element pointer = types_.pointer_to(context_.getBaseElementType(type).getUnqualifiedType());
  const ir::Element each = pointer.pointee().is_pointer() ? ir::Scalar::U64 : pointer.pointee();
  const ir::ArrayAttributes array{{each, {std::max<int64_t>(types_.bytes(type) / each.bytes(), 1)}}};
  ir::Value* start = builder_.create(ir::OpKind::SharedArray, {}, {ir::Type{each.pointer()}}, array)->result();
  start->name = name.str();
  return builder_.convert(start, pointer);
}

ir::Value* Interpreter::table_like(const Datum& place, QualType type, llvm::StringRef name, const void* owner) {
  const ObjectLayout& layout = types_.layout(type);
  Bytes bytes(types_.bytes(type));
  bool is_constant = true, is_parameter = true;
  // Which of the kernel's parameters holds the same, and at which offset.
  std::optional<std::pair<int, int64_t>> source;
  for (const auto [index, cell] : llvm::enumerate(layout.cells)) {
    if (cell.is_empty()) continue;
    const Datum content = locals_.read(place.offset + static_cast<Address>(index));
    if (content.is_local()) return nullptr;
    const ir::Element element = cell.type.element;
    const auto number = content.is_unset() ? ir::Constant() : ir::constant_of(content.value);
    is_constant &= number && (!element.is_floating() || element.scalar >= ir::Scalar::F32);
    if (is_constant) write_number(bytes, cell.byte_offset, element, *number);
    is_parameter &= content.value && !content.value->op() && content.value->block() == &kernel_.body;
    if (!is_parameter) continue;
    const ir::Parameter& parameter = kernel_.signature.parameters[content.value->index()];
    const std::pair start(parameter.source_index, parameter.byte_offset.value_or(0) - cell.byte_offset);
    is_parameter = parameter.byte_offset && source.value_or(start) == start;
    source = start;
  }
  if (!is_constant && !is_parameter) return nullptr;
  ir::Value* table = is_constant ? define_table(name, type, std::move(bytes)) : parameter_table(source->first);
  if (!table) return nullptr;
  tables_[table].owner = owner;
  return offset_bytes(table, is_constant ? 0 : source->second, types_.pointer_to(type));
}

ir::Value* Interpreter::parameter_table(int index) {
  const clang::ParmVarDecl& parameter = *calls_.front().function->getParamDecl(index);
  const auto type = spell(parameter.getType().getUnqualifiedType(), context_);
  if (!type) return nullptr;
  const std::string name = parameter.getIdentifier() ? parameter.getName().str() : "unnamed";
  ir::Value* table = add_symbol({.spelling = cat("parameter ", index),
                                 .is_read_only = true,
                                 .is_in_constant_bank = true,
                                 .parameter = {{index, *type, name}}},
                                name + "_bytes", parameter.getType());
  auto& arguments = tables_[table].arguments;
  for (const auto [argument, each] : llvm::zip_equal(kernel_.body.arguments(), kernel_.signature.parameters)) {
    if (each.source_index == index) arguments[*each.byte_offset] = argument;
  }
  return table;
}

std::optional<Datum> Interpreter::constant_table(const void* owner, llvm::StringRef name, const clang::APValue& value,
                                                 QualType type) {
  if (!options_.placements.contains(owner) &&
      (types_.bytes(type) <= kMostConstantBytes || is_tile(context_.getBaseElementType(type))))
    return std::nullopt;
  auto bytes = image_of(value, type, context_);
  return bytes ? std::optional<Datum>(define_table(name, type, std::move(*bytes))) : std::nullopt;
}

ir::Value* Interpreter::listed_tile(const clang::APValue& value, QualType type) {
  if (!is_tile(type) || !value.isStruct() || value.getStructField(0).getArrayInitializedElts() == 0) return nullptr;
  const QualType array = type->getAsCXXRecordDecl()->field_begin()->getType();
  auto bytes = image_of(value.getStructField(0), array, context_);
  if (!bytes) return nullptr;
  const ir::Type& tile = types_.value_type(type);
  const int width = tile.element.bytes();
  const auto element = [&](int64_t position) { return llvm::ArrayRef(*bytes).slice(position * width, width); };
  const auto others = llvm::to_vector(llvm::make_filter_range(
      llvm::seq(tile.size()), [&](int64_t position) { return element(position) != element(0); }));
  ir::Value* positions = builder_.iota(tile.with(ir::Scalar::I32));
  if (std::ssize(others) > kMostSelectsInTile) {
    ir::Value* table = define_table("tile", array, std::move(*bytes));
    const ir::Access access{.base = builder_.math(ir::Math::Offset, {table, positions})};
    return builder_.access(ir::OpKind::Load, access, {.shape = tile.shape})->result();
  }
  ir::Value* result = read_number(builder_, element(0), tile.element);
  for (const int64_t position : others) {
    result = builder_.select(builder_.math(ir::Math::Equal, positions, position),
                             read_number(builder_, element(position), tile.element), result);
  }
  return builder_.broadcast(result, tile.shape);
}

ir::Value* Interpreter::define_table(llvm::StringRef name, QualType type, Bytes bytes) {
  const std::string symbol = generated_name(cat(name, "_table"), define_variable("", type, bytes, true, types_));
  ir::Value* table =
      add_symbol({.spelling = "::" + symbol,
                  .definition = in_unnamed_namespace("", define_variable(symbol, type, bytes, true, types_)),
                  .is_read_only = true},
                 name, type);
  tables_[table].bytes = std::move(bytes);
  return table;
}

ir::Value* Interpreter::add_symbol(ir::Symbol symbol, llvm::StringRef name, QualType type) {
  const ir::Type pointer{types_.pointer_to(symbol.is_read_only ? type.withConst() : type)};
  ir::Value* address = ir::Builder(true_->op()).create(ir::OpKind::Global, {}, {pointer}, std::move(symbol))->result();
  address->name = name.str();
  return address;
}

ir::Value* Interpreter::static_local(const clang::VarDecl& variable) {
  if (const auto found = constant_objects_.find(&variable); found != constant_objects_.end())
    return found->second.value;
  const QualType type = variable.getType();
  const std::string name = cat("the static local '", variable.getName(), "'");
  if (!is_tile_only(variable.getDeclContext())) {
    refuse("ordinary CUDA could not share ", name,
           " with tile code; make it a '__device__' variable at namespace scope");
  }
  claim_static(variable, true);
  const auto* construction = llvm::dyn_cast_or_null<clang::CXXConstructExpr>(variable.getInit());
  const bool is_zero = !variable.hasInit() ||
                       (construction && construction->getConstructor()->isTrivial() && construction->getNumArgs() == 0);
  const clang::APValue* initial = is_zero || type->isReferenceType() ? nullptr : variable.evaluateValue();
  const auto bytes = is_zero ? Bytes() : initial ? image_of(*initial, type, context_) : std::nullopt;
  if (!bytes || type.isDestructedType()) {
    refuse(name, " can have no destructor, and must start with zeros or with a constant number for each member; ",
           "assign anything else to it later");
  }
  const std::string symbol =
      generated_name(cat(variable.getName(), "_static"), clang::ASTNameGenerator(context_).getName(&variable));
  const std::string comment = cat("The static local ", variable.getName(), ", from line ",
                                  describe(context_, variable.getLocation(), "").line, ".");
  ir::Value* address =
      add_symbol({.spelling = "::" + symbol,
                  .definition = in_unnamed_namespace(comment, define_variable(symbol, type, *bytes, false, types_))},
                 variable.getName(), type);
  constant_objects_[&variable] = address;
  return address;
}

void Interpreter::claim_static(const clang::VarDecl& variable, bool for_tile_code) {
  const std::string user = for_tile_code ? "tile code" : "ordinary CUDA";
  const std::string key = "static " + clang::ASTNameGenerator(context_).getName(&variable);
  if (options_.routine_names->try_emplace(key, user).first->second == user) return;
  refuse("tile code and the function of a 'map' or a 'per_thread' cannot share the static local '", variable.getName(),
         "'; make it a '__device__' variable at namespace scope");
}

std::string Interpreter::generated_name(const std::string& stem, const std::string& identity) {
  std::string plain = stem;
  std::erase_if(plain, [](char character) { return !llvm::isASCII(character); });
  plain = llvm::StringRef(plain).ltrim("_0123456789").str();
  const auto is_free = [&](const std::string& name) {
    return context_.Idents.find(name) == context_.Idents.end() &&
           options_.routine_names->try_emplace(name, identity).first->second == identity;
  };
  std::string name = plain;
  for (int number = 2; !is_free(name); ++number) name = cat(plain, number);
  return name;
}

void Interpreter::prefer_memory_for_table(const Datum& pointer) {
  constexpr int kIndexDepth = 8;
  const int64_t selects = pointer.value ? pointer.span() / pointer.stride : 0;
  if (selects <= kMostSelectsByData || options_.placements.size() + 1 >= kMaxObjectsInMemory) return;
  if (selects <= kMostSelects && follows_from_counters(pointer.value, kIndexDepth)) return;
  if (locals_.is_table(pointer)) throw NotInMemory(pointer);
}

ir::Value* Interpreter::known_content(const ir::Value* pointer, const ir::Type& type) {
  int64_t offset = 0;
  for (const ir::Op* op = pointer->op(); op && !op->is(ir::OpKind::Global); op = pointer->op()) {
    const bool moves = op->is(ir::Math::Offset);
    const auto step = moves ? ir::integer_of(op->operand(1)) : 0;
    if (tables_.empty() || !step || !(moves || op->is(ir::Math::Convert) || op->is(ir::OpKind::Assume))) return nullptr;
    if (moves) offset += *step * pointer->element().pointee().bytes();
    pointer = op->operand(0);
  }
  const auto* const found = tables_.find(pointer);
  if (found == tables_.end() || offset < 0) return nullptr;
  const Table& table = found->second;
  if (ir::Value* argument = table.arguments.lookup(offset); argument && overlays(argument->type, type))
    return reinterpret(builder_, argument, type).value;
  if (offset + type.bytes() > std::ssize(table.bytes)) return nullptr;
  return read_number(builder_, llvm::ArrayRef(table.bytes).drop_front(offset), type.element);
}

void Interpreter::finish_memory() {
  for (const auto& [start, table] : tables_) {
    if (!table.owner || is_only_loaded(start)) continue;
    options_.placements[table.owner] = Placement::shared_array;
    has_moved_objects_ = true;
  }
  if (has_moved_objects_) throw NotInMemory({});
  split_misaligned_accesses(kernel_.body);
}

}  // namespace tile2cu::frontend

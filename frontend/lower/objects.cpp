// Initialisation, construction and destruction.
#include <llvm/Support/SaveAndRestore.h>

#include "frontend/lower/interpreter.h"
#include "frontend/lower/refusal.h"

namespace tile2cu::frontend {

using llvm::isa;

void Interpreter::initialize(const Datum& place, QualType type, const Expr* initializer) {
  if (types_.layout(type).is_value) {
    store(place, type, evaluate(initializer));
  } else if (initializer->isGLValue() && !isa<clang::StringLiteral>(initializer->IgnoreParens())) {
    copy(place, evaluate(initializer), type);
  } else {
    evaluate(initializer, &place);
  }
}

Datum Interpreter::produce(QualType type, const Datum* into, llvm::function_ref<void(const Datum&)> fill) {
  const bool is_value = types_.layout(type).is_value;
  const Datum place = into && !is_value ? *into : allocate(type);
  fill(place);
  return is_value ? load(place, type) : place;
}

void Interpreter::construct(const Datum& place, const clang::CXXConstructExpr& expression) {
  const clang::CXXConstructorDecl& constructor = *expression.getConstructor();
  const QualType type = expression.getType();
  const Operands arguments(expression.getArgs(), expression.getNumArgs());
  if (arguments.size() == 1 && is_named_result(*arguments[0]) && place == call().result) return;
  if (expression.requiresZeroInitialization()) clear(place, type);
  const bool is_plain = constructor.isTrivial() || small_float(type) || is_tile(type) || is_packed_pair(type);
  if (is_plain && arguments.empty()) return;
  if (is_plain && constructor.isCopyOrMoveConstructor()) {
    if (types_.layout(type).is_value) return store(place, type, read(arguments[0]));
    return copy(place, evaluate(arguments[0]), type);
  }
  if (small_float(type)) return store(place, type, to_small_float(arguments[0], type));
  if (is_tile(type) && constructor.isConsteval()) {
    clang::Expr::EvalResult known;
    ir::Value* tile = expression.EvaluateAsConstantExpr(known, context_) ? listed_tile(known.Val, type) : nullptr;
    if (!tile)
      refuse("the elements of this tile must be constant numbers; use 'cuda::tiles::load' or 'select' for others");
    return store(place, type, tile);
  }
  if (!type->isArrayType() && constructor.isConstexpr() && fold(expression, &place)) return;

  const QualType each = context_.getBaseElementType(type);
  const int64_t count = types_.layout(type).size() / types_.layout(each).size();
  for (int64_t i = 0; i < count; ++i) {
    const size_t mark = temporaries_.size();
    invoke(constructor, element(place, each, i), evaluate_arguments(arguments), nullptr);
    // The default arguments of one element are destroyed before the next is made.
    if (type->isArrayType()) destroy_temporaries(mark);
  }
}

bool Interpreter::is_named_result(const Expr& expression) const {
  const auto* reference = llvm::dyn_cast<clang::DeclRefExpr>(expression.IgnoreParenImpCasts());
  const auto* variable = reference ? llvm::dyn_cast<clang::VarDecl>(reference->getDecl()) : nullptr;
  return variable && is_named_result(*variable);
}

/// As in the host compilers and nvcc, a variable that is returned is the result, where a copy could be told from it.
bool Interpreter::is_named_result(const clang::VarDecl& variable) const {
  if (!variable.isNRVOVariable() || !variable.getType()->isRecordType() || types_.is_plain(variable.getType()))
    return false;
  // One in an inner scope could also end without being returned.
  return llvm::any_of(calls_.back().function->getBody()->children(), [&](const Stmt* statement) {
    const auto* declaration = llvm::dyn_cast<clang::DeclStmt>(statement);
    return declaration && llvm::is_contained(declaration->decls(), &variable);
  });
}

void Interpreter::construct_inherited(const Datum& place, const clang::CXXInheritedCtorInitExpr& expression) {
  Pointers arguments;
  for (const clang::ParmVarDecl* parameter : call().function->parameters()) {
    arguments.push_back(call().variables.lookup(parameter));
  }
  if (!expression.getConstructor()->isTrivial()) invoke(*expression.getConstructor(), place, arguments, nullptr);
}

void Interpreter::initialize_members(const clang::CXXConstructorDecl& constructor) {
  const clang::CXXRecordDecl& record = *constructor.getParent();
  for (const clang::CXXCtorInitializer* initializer : constructor.inits()) {
    Datum place = call().self;
    QualType type = types_.type_of(record);
    if (initializer->isBaseInitializer()) {
      type = QualType(initializer->getBaseClass(), 0);
      place = base(place, record, *type->getAsCXXRecordDecl());
    } else if (const clang::IndirectFieldDecl* nested = initializer->getIndirectMember()) {
      for (const clang::NamedDecl* step : nested->chain()) place = field(place, *llvm::cast<clang::FieldDecl>(step));
      type = nested->getType();
    } else if (const clang::FieldDecl* direct = initializer->getMember()) {
      place = field(place, *direct);
      type = direct->getType();
    }
    initialize(place, type, initializer->getInit());
  }
}

void Interpreter::initialize_list(const Datum& place, QualType type, Operands parts, const Expr* filler,
                                  const clang::FieldDecl* union_member) {
  if (const clang::ConstantArrayType* array = context_.getAsConstantArrayType(type)) {
    const QualType each = array->getElementType();
    // In memory the zeros are written all at once.
    const bool is_cleared = !place.is_local() && llvm::isa_and_nonnull<clang::ImplicitValueInitExpr>(filler);
    if (is_cleared) clear(place, type);
    for (int64_t i = 0; i < (is_cleared ? std::ssize(parts) : array->getSExtSize()); ++i) {
      initialize(element(place, each, i), each, std::cmp_less(i, parts.size()) ? parts[i] : filler);
    }
    return;
  }
  if (parts.empty() || type->isUnionType()) clear(place, type);
  if (parts.empty()) return;

  const clang::CXXRecordDecl& record = *type->getAsCXXRecordDecl();
  const auto initialize_field = [&](const clang::FieldDecl& target, const Expr* part) {
    // `this` in a default member initialiser is the new object.
    const llvm::SaveAndRestore self(call().self, isa<clang::CXXDefaultInitExpr>(part) ? place : call().self);
    initialize(field(place, target), target.getType(), part);
  };
  if (record.isUnion()) return initialize_field(*union_member, parts.front());
  for (const clang::CXXBaseSpecifier& parent : record.bases()) {
    initialize(base(place, record, *parent.getType()->getAsCXXRecordDecl()), parent.getType(), parts.consume_front());
  }
  for (const clang::FieldDecl* target : record.fields()) {
    if (!target->isUnnamedBitField() && !parts.empty()) initialize_field(*target, parts.consume_front());
  }
}

void Interpreter::initialize_string(const Datum& place, QualType type, const clang::StringLiteral& literal) {
  const ObjectLayout& layout = types_.layout(type);
  for (int64_t i = 0; i < layout.size(); ++i) {
    const int64_t code = i < literal.getLength() ? literal.getCodeUnit(i) : 0;
    store_cell(place, layout, i, builder_.integer(layout.cells[i].type.element, code));
  }
}

void Interpreter::initialize_closure(const Datum& place, const clang::LambdaExpr& lambda) {
  for (const auto [capture, initializer] : llvm::zip(lambda.getLambdaClass()->fields(), lambda.capture_inits())) {
    initialize(field(place, *capture), capture->getType(), initializer);
  }
}

void Interpreter::initialize_each(const Datum& place, const clang::ArrayInitLoopExpr& loop) {
  const Datum source = evaluate(loop.getCommonExpr()->getSourceExpr());
  given_values_[loop.getCommonExpr()] = source;
  const QualType each = context_.getAsArrayType(loop.getType())->getElementType();
  const llvm::SaveAndRestore outer_index(array_index_);
  for (int64_t i = 0; i < loop.getArraySize().getSExtValue(); ++i) {
    array_index_ = i;
    initialize(element(place, each, i), each, loop.getSubExpr());
  }
}

/// The class holds a pointer, and a length or a second pointer.
void Interpreter::initialize_std_list(const Datum& place, const clang::CXXStdInitializerListExpr& list) {
  const clang::ConstantArrayType& array = *context_.getAsConstantArrayType(list.getSubExpr()->getType());
  const ObjectLayout& layout = types_.layout(list.getType());
  const ir::Element second = layout.cells.back().type.element;
  const Datum first = evaluate(list.getSubExpr());
  store_cell(place, layout, 0, first);
  store_cell(place, layout, 1,
             second.is_pointer() ? element(first, array.getElementType(), array.getSExtSize())
                                 : builder_.integer(second, array.getSExtSize()));
}

Datum Interpreter::evaluate_new(const clang::CXXNewExpr& expression) {
  if (expression.isArray() || expression.getNumPlacementArgs() != 1 ||
      !expression.getPlacementArg(0)->getType()->isVoidPointerType()) {
    refuse("tile code cannot allocate with 'new'; use a local variable, or pass memory from the host");
  }
  const Expr& address = *expression.getPlacementArg(0);
  // The standard library passes the address of a union's member as `void*`, and its cells must stay its own.
  Datum place = call().is_user_code
                    ? cast_pointer(evaluate(&address), original_pointee(address), expression.getAllocatedType())
                    : reinterpret(builder_, evaluate(&address), types_.value_type(expression.getType()));
  if (expression.hasInitializer()) initialize(place, expression.getAllocatedType(), expression.getInitializer());
  return place;
}

void Interpreter::destroy(const Datum& place, QualType type) {
  if (!type.isDestructedType()) return;
  const QualType each = context_.getBaseElementType(type);
  for (int64_t i = types_.layout(type).size() / types_.layout(each).size(); i-- > 0;) {
    invoke(*each->getAsCXXRecordDecl()->getDestructor(), element(place, each, i), {}, nullptr);
  }
}

void Interpreter::destroy_members(const clang::CXXRecordDecl& record) {
  if (record.isUnion()) return;
  const Datum self = call().self;
  const auto fields = llvm::to_vector(record.fields());
  for (const clang::FieldDecl* target : llvm::reverse(fields)) {
    if (!target->isAnonymousStructOrUnion()) destroy(field(self, *target), target->getType());
  }
  for (const clang::CXXBaseSpecifier& parent : llvm::reverse(record.bases())) {
    destroy(base(self, record, *parent.getType()->getAsCXXRecordDecl()), parent.getType());
  }
}

void Interpreter::destroy_with_scope(const Datum& place, QualType type) {
  if (type.isDestructedType()) scope_cleanups_.emplace_back([=, this] { destroy(place, type); });
}

}  // namespace tile2cu::frontend

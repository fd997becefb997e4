#include "frontend/lower/lengths.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "frontend/lower/source.h"
#include "frontend/lower/types.h"
#include "ir/base/text.h"

namespace tile2cu::frontend {
namespace {

using clang::TemplateArgument;
using llvm::dyn_cast;

llvm::ArrayRef<clang::TemplateArgumentLoc> written_arguments(const clang::CallExpr& call) {
  const clang::Expr* callee = call.getCallee()->IgnoreParenImpCasts();
  if (const auto* reference = dyn_cast<clang::DeclRefExpr>(callee)) return reference->template_arguments();
  if (const auto* member = dyn_cast<clang::MemberExpr>(callee)) return member->template_arguments();
  return {};
}

}  // namespace

/// Gathers the shapes that are written in types and expressions, and in the declarations that those name.
struct LengthNames::Search {
  void look_in(const TemplateArgument& argument) {
    if (argument.getKind() == TemplateArgument::Type) look_in(argument.getAsType());
    if (argument.getKind() == TemplateArgument::Expression) look_in(argument.getAsExpr());
  }

  void look_in(clang::QualType type) {
    while (!type.isNull() && seen.insert(type.getTypePtr()).second) {
      if (const auto* parameter = dyn_cast<clang::SubstTemplateTypeParmType>(type.getTypePtr()))
        look_in(names.passed_.lookup(parameter->getReplacedParameter()));
      if (const auto* written = dyn_cast<clang::TemplateSpecializationType>(type.getTypePtr())) look_in(*written);
      type =
          type->isReferenceType() ? type.getNonReferenceType() : type->getLocallyUnqualifiedSingleStepDesugaredType();
    }
  }

  void look_in(const clang::TemplateSpecializationType& type) {
    const clang::TemplateDecl* pattern = type.getTemplateName().getAsTemplateDecl();
    const auto is_expression = [](const TemplateArgument& each) { return each.getKind() == each.Expression; };
    const auto arguments = type.template_arguments();
    // The arguments of an alias like `Floats<TH, TW>` are taken for a shape if their values turn out to be the tile's.
    const bool is_shape = pattern && pattern->getName() == "shape" && is_language_code(*pattern);
    if ((is_shape || type.isTypeAlias()) && llvm::all_of(arguments, is_expression))
      return shapes.push_back(llvm::map_to_vector<4>(
          arguments, [](const TemplateArgument& each) -> const clang::Expr* { return each.getAsExpr(); }));
    for (const TemplateArgument& argument : arguments) look_in(argument);
  }

  /// The first numbers may be lengths, as in `arange<N>()` or `tiles_of<TM, TK>(a)`.
  void look_in(llvm::ArrayRef<clang::TemplateArgumentLoc> arguments) {
    Written lengths;
    for (const clang::TemplateArgumentLoc& written : arguments) {
      const TemplateArgument& argument = written.getArgument();
      look_in(argument);
      if (argument.getKind() != TemplateArgument::Expression) continue;
      lengths.push_back(argument.getAsExpr());
      shapes.push_back(lengths);
    }
  }

  /// Tiles have their names already, and numbers hold no shape.
  void look_in(const clang::Expr* expression) {
    if (!expression || !expression->getType()->isRecordType() || is_tile(expression->getType()) ||
        !seen.insert(expression).second)
      return;
    if (const auto* cast = dyn_cast<clang::ExplicitCastExpr>(expression)) look_in(cast->getTypeAsWritten());
    if (const auto* object = dyn_cast<clang::CXXTemporaryObjectExpr>(expression))
      look_in(object->getTypeSourceInfo()->getType());
    if (const auto* call = dyn_cast<clang::CallExpr>(expression)) look_in(written_arguments(*call));
    if (const auto* member = dyn_cast<clang::MemberExpr>(expression)) look_in(member->getMemberDecl()->getType());
    if (const auto* reference = dyn_cast<clang::DeclRefExpr>(expression)) {
      const auto* variable = dyn_cast<clang::VarDecl>(reference->getDecl());
      if (!variable || !is_user_code(*variable)) return;
      look_in(names.passed_.lookup(variable));
      if (!llvm::isa<clang::ParmVarDecl>(variable)) look_in(variable->getInit());
      look_in(variable->getType());
    }
    for (const clang::Stmt* child : expression->children()) look_in(llvm::dyn_cast_or_null<clang::Expr>(child));
  }

  const LengthNames& names;
  llvm::SmallVector<Written> shapes;
  llvm::DenseSet<const void*> seen;
};

struct LengthNames::Spelling {
  std::string text;
  enum class Binding : uint8_t { Sum, Product, Word } binding = Binding::Word;
  bool has_constant = false;

  std::string at(Binding least) const { return binding < least ? cat("(", text, ")") : text; }
};

void LengthNames::note_call(const clang::CallExpr& call, const clang::FunctionDecl& function) {
  const auto arguments = llvm::ArrayRef(call.getArgs(), call.getNumArgs()).take_back(function.getNumParams());
  for (const auto [parameter, argument] : llvm::zip(function.parameters(), arguments))
    passed_[parameter] = TemplateArgument(const_cast<clang::Expr*>(argument), /*IsCanonical=*/false);
  const clang::FunctionTemplateDecl* pattern = function.getPrimaryTemplate();
  if (!pattern) return;
  const auto written = written_arguments(call);
  for (const auto [index, parameter] : llvm::enumerate(*pattern->getTemplateParameters()))
    passed_[parameter] = index < written.size() ? written[index].getArgument() : TemplateArgument();
}

std::optional<int64_t> LengthNames::value_of(const clang::Expr& expression) const {
  if (expression.isValueDependent() || !expression.getType()->isIntegralOrEnumerationType()) return std::nullopt;
  const auto number = expression.getIntegerConstantExpr(context_);
  // Within these bounds an `int` computes the same as whichever type the program uses.
  return number && number->isNonNegative() && number->getActiveBits() < 32 ? number->tryExtValue() : std::nullopt;
}

std::optional<LengthNames::Spelling> LengthNames::spell(const clang::Expr& expression, int depth) {
  using Binding = Spelling::Binding;
  constexpr int kDeepest = 12;
  const auto value = value_of(expression);
  if (!value || depth > kDeepest) return std::nullopt;
  const auto instead = [&](const clang::Expr* inner) {
    return value_of(*inner) == value ? spell(*inner, depth + 1) : std::nullopt;
  };
  if (const auto* wrapper = dyn_cast<clang::FullExpr>(&expression)) return instead(wrapper->getSubExpr());
  if (const auto* cast = dyn_cast<clang::CastExpr>(&expression)) return instead(cast->getSubExpr());
  if (const auto* parentheses = dyn_cast<clang::ParenExpr>(&expression)) return instead(parentheses->getSubExpr());
  if (const auto* binary = dyn_cast<clang::BinaryOperator>(&expression)) {
    if (!binary->isAdditiveOp() && !binary->isMultiplicativeOp()) return std::nullopt;
    const auto left = spell(*binary->getLHS(), depth + 1), right = spell(*binary->getRHS(), depth + 1);
    if (!left || !right) return std::nullopt;
    const Binding own = binary->isAdditiveOp() ? Binding::Sum : Binding::Product;
    return Spelling{cat(left->at(own), " ", binary->getOpcodeStr(), " ",
                        right->at(own == Binding::Sum ? Binding::Product : Binding::Word)),
                    own, left->has_constant || right->has_constant};
  }
  const clang::NamedDecl* named = nullptr;
  if (const auto* parameter = dyn_cast<clang::SubstNonTypeTemplateParmExpr>(&expression)) {
    // A template's parameter stands for what was passed to it, if that says more than a number.
    const TemplateArgument given = passed_.lookup(parameter->getParameter());
    auto passed = instead(given.getKind() == given.Expression ? given.getAsExpr() : parameter->getReplacement());
    if (passed && passed->has_constant) return passed;
    if (!parameter->getPackIndex()) named = parameter->getParameter();
  } else if (const auto* reference = dyn_cast<clang::DeclRefExpr>(&expression)) {
    named = reference->getDecl();
  }
  if (!named || !is_user_code(*named) || !named->getIdentifier()) return Spelling{cat(*value)};
  const auto is_namesake = [&](const ir::NamedLength& other) { return other.name == named->getName(); };
  auto& known = signature_.constants;
  if (llvm::none_of(known, is_namesake)) known.push_back({named->getNameAsString(), *value});
  if (llvm::find_if(known, is_namesake)->length != *value) return Spelling{cat(*value)};
  return Spelling{named->getNameAsString(), Binding::Word, true};
}

void LengthNames::name(ir::Type& tile, const clang::CallExpr& call) {
  Search search{*this};
  if (const auto* method = dyn_cast<clang::CXXMemberCallExpr>(&call))
    search.look_in(method->getImplicitObjectArgument());
  for (const clang::Expr* argument : call.arguments()) search.look_in(argument);
  search.look_in(written_arguments(call));
  // A view's tile is written after its array.
  for (const Written& lengths : llvm::reverse(search.shapes)) {
    const ir::Shape shape =
        llvm::map_to_vector<4>(lengths, [&](const clang::Expr* length) { return value_of(*length).value_or(0); });
    const auto axes = ir::match_axes(tile.shape, shape);
    if (!axes) continue;
    for (const auto [axis, own] : llvm::enumerate(*axes)) {
      const auto spelling = own < 0 || !tile.length_name(axis).empty() ? std::nullopt : spell(*lengths[own], 0);
      if (spelling && spelling->has_constant) tile.name_length(axis, spelling->text);
    }
    return;
  }
}

}  // namespace tile2cu::frontend

#include "frontend/lower/source.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>

#include "ir/hints.h"

namespace tile2cu::frontend {
namespace {

using clang::SourceLocation;
using llvm::dyn_cast;

/// The enclosing namespaces that are not inline, outermost first.
llvm::SmallVector<llvm::StringRef, 4> namespaces_of(const clang::Decl& declaration) {
  llvm::SmallVector<llvm::StringRef, 4> names;
  for (const clang::DeclContext* scope = declaration.getDeclContext(); scope; scope = scope->getParent()) {
    const auto* space = dyn_cast<clang::NamespaceDecl>(scope);
    if (space && !space->isInline()) names.insert(names.begin(), space->getName());
  }
  return names;
}

clang::SourceRange head_of(const clang::Stmt& statement) {
  const SourceLocation begin = statement.getBeginLoc();
  if (const auto* branch = dyn_cast<clang::IfStmt>(&statement)) return {begin, branch->getRParenLoc()};
  if (const auto* choice = dyn_cast<clang::SwitchStmt>(&statement)) return {begin, choice->getRParenLoc()};
  if (const auto* loop = dyn_cast<clang::ForStmt>(&statement)) return {begin, loop->getRParenLoc()};
  if (const auto* loop = dyn_cast<clang::CXXForRangeStmt>(&statement)) return {begin, loop->getRParenLoc()};
  if (const auto* loop = dyn_cast<clang::WhileStmt>(&statement)) return {begin, loop->getRParenLoc()};
  if (const auto* loop = dyn_cast<clang::DoStmt>(&statement)) return {loop->getWhileLoc(), loop->getRParenLoc()};
  return statement.getSourceRange();
}

struct Word {
  llvm::StringRef text;
  bool follows_space;
};

/// The tokens of `text`, without comments and directives.
std::vector<Word> words_of(const std::string& text, const clang::LangOptions& language) {
  clang::Lexer lexer(SourceLocation(), language, text.data(), text.data(), text.data() + text.size());
  std::vector<Word> words;
  const char* previous_end = text.data();
  bool in_directive = false;
  clang::Token token{};
  for (lexer.LexFromRawLexer(token); token.isNot(clang::tok::eof); lexer.LexFromRawLexer(token)) {
    const char* begin = lexer.getBufferLocation() - token.getLength();
    if (token.isAtStartOfLine()) in_directive = token.is(clang::tok::hash);
    if (!in_directive) words.push_back({{begin, token.getLength()}, begin != previous_end});
    previous_end = lexer.getBufferLocation();
  }
  return words;
}

/// One past the bracket that closes the first word.
size_t group_length(llvm::ArrayRef<Word> words, llvm::StringRef closing) {
  int depth = 0;
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i].text == words.front().text) ++depth;
    if (words[i].text == closing && --depth == 0) return i + 1;
  }
  return words.size();
}

std::string one_line(llvm::ArrayRef<Word> words) {
  const auto is_semicolon = [](const Word& word) { return word.text == ";"; };
  std::string line;
  while (!words.empty()) {
    if (words.size() > 1 && words[0].text == "[" && words[1].text == "[") {
      words = words.drop_front(group_length(words, "]"));
      continue;
    }
    if (words.front().follows_space && !line.empty() && line.back() != '(') line += ' ';
    // The statements of a lambda are quoted where they run.
    const auto group = words.take_front(words.front().text == "{" ? group_length(words, "}") : 1);
    const bool is_body = group.size() > 1 && llvm::any_of(group, is_semicolon);
    line += is_body ? "{ ... }" : words.front().text;
    words = words.drop_front(is_body ? group.size() : 1);
  }
  llvm::replace(line, '\n', ' ');
  llvm::erase(line, '\r');
  return line;
}

}  // namespace

std::optional<llvm::StringRef> annotation_after(const clang::Decl& declaration, llvm::StringRef prefix) {
  for (const auto* attribute : declaration.specific_attrs<clang::AnnotateAttr>()) {
    if (attribute->getAnnotation().starts_with(prefix)) return attribute->getAnnotation().drop_front(prefix.size());
  }
  return std::nullopt;
}

bool has_annotation(const clang::Decl& declaration, llvm::StringRef annotation) {
  return llvm::any_of(declaration.specific_attrs<clang::AnnotateAttr>(),
                      [&](const clang::AnnotateAttr* attribute) { return attribute->getAnnotation() == annotation; });
}

bool is_extension_code(const clang::Decl& declaration) {
  const auto names = namespaces_of(declaration);
  return !names.empty() && names[0] == "tile2cu";
}

bool is_language_code(const clang::Decl& declaration) {
  const auto names = namespaces_of(declaration);
  return (names.size() > 1 && names[0] == "cuda" && names[1] == "tiles") || is_extension_code(declaration);
}

bool is_user_code(const clang::Decl& declaration) {
  const clang::SourceManager& sources = declaration.getASTContext().getSourceManager();
  const SourceLocation where = sources.getExpansionLoc(declaration.getLocation());
  return where.isValid() && !sources.isInSystemHeader(where) && !is_language_code(declaration);
}

std::string variable_name(const clang::CXXRecordDecl& closure) {
  if (!closure.isLambda()) return "";
  for (const clang::Decl* neighbour : closure.getDeclContext()->decls()) {
    const auto* variable = dyn_cast<clang::VarDecl>(neighbour);
    if (variable && variable->getType().getNonReferenceType()->getAsCXXRecordDecl() == &closure) {
      return variable->getNameAsString();
    }
  }
  return "";
}

const clang::FunctionDecl* call_operator_in(const clang::Stmt* code) {
  if (!code) return nullptr;
  const auto* call = llvm::dyn_cast<clang::CXXOperatorCallExpr>(code);
  if (call && call->getOperator() == clang::OO_Call) return call->getDirectCallee();
  for (const clang::Stmt* child : code->children()) {
    if (const clang::FunctionDecl* found = call_operator_in(child)) return found;
  }
  return nullptr;
}

bool is_one_expression(const clang::FunctionDecl& function) {
  const auto* body = llvm::dyn_cast_or_null<clang::CompoundStmt>(function.getBody());
  return body && body->size() == 1 && llvm::isa<clang::ReturnStmt, clang::Expr>(body->body_front());
}

ir::Statement describe(const clang::ASTContext& context, SourceLocation where, std::string text) {
  const clang::SourceManager& sources = context.getSourceManager();
  where = sources.getExpansionLoc(where);
  const clang::PresumedLoc presumed = sources.getPresumedLoc(where);
  if (presumed.isInvalid()) return {.text = std::move(text)};
  const auto [file, offset] = sources.getDecomposedLoc(where);
  const llvm::StringRef rest = sources.getBufferData(file).substr(offset - (presumed.getColumn() - 1));
  return {presumed.getFilename(), static_cast<int>(presumed.getLine()), static_cast<int>(presumed.getColumn()),
          std::move(text), rest.substr(0, rest.find_first_of("\r\n")).str()};
}

ir::Statement describe(const clang::ASTContext& context, const clang::Stmt& statement) {
  const clang::SourceManager& sources = context.getSourceManager();
  const clang::SourceRange head = head_of(statement);
  const std::string text =
      clang::Lexer::getSourceText(sources.getExpansionRange(head), sources, context.getLangOpts()).str();
  std::string line = one_line(words_of(text, context.getLangOpts()));
  if (head == statement.getSourceRange() && !llvm::isa<clang::DoStmt>(statement) && !line.ends_with(';')) line += ';';
  return describe(context, head.getBegin(), std::move(line));
}

Attributed::Attributed(const clang::Stmt& outermost) : statement(&outermost) {
  while (true) {
    if (const auto* attributed = dyn_cast<clang::AttributedStmt>(statement)) {
      llvm::append_range(attributes, attributed->getAttrs());
      statement = attributed->getSubStmt();
      continue;
    }
    // `accept_hints` puts an `if (false) {} else` before the pragma, with all its tokens in one place.
    const auto* branch = dyn_cast<clang::IfStmt>(statement);
    if (!branch || !branch->getElse() || branch->getIfLoc() != branch->getElseLoc()) return;
    statement = branch->getElse();
  }
}

bool Attributed::is_loop() const {
  return llvm::isa<clang::ForStmt, clang::CXXForRangeStmt, clang::WhileStmt, clang::DoStmt>(statement);
}

llvm::StringRef WrittenHint::name() const {
  return llvm::cast<clang::StringLiteral>(key->IgnoreParenCasts())->getString();
}

std::vector<WrittenHint> written_hints(llvm::ArrayRef<const clang::Attr*> attributes) {
  std::vector<WrittenHint> hints;
  for (const clang::Attr* attribute : attributes) {
    const auto* hint = dyn_cast<clang::AnnotateAttr>(attribute);
    if (!hint || hint->getAnnotation() != "cutile.hint") continue;
    const llvm::ArrayRef<clang::Expr*> arguments(hint->args_begin(), hint->args_end());
    for (size_t i = 1; i + 1 < arguments.size(); i += 2) {
      if (llvm::isa<clang::StringLiteral>(arguments[i]->IgnoreParenCasts()))
        hints.push_back({arguments[0], arguments[i], arguments[i + 1]});
    }
  }
  return hints;
}

std::optional<int64_t> hint_number(const clang::ASTContext& context, const clang::Expr& expression) {
  clang::Expr::EvalResult result;
  if (expression.isValueDependent() || !expression.EvaluateAsInt(result, context)) return std::nullopt;
  return result.Val.getInt().tryExtValue();
}

std::map<std::string, SourceHint> read_hints(const clang::ASTContext& context,
                                             llvm::ArrayRef<const clang::Attr*> attributes, int arch) {
  std::map<std::string, SourceHint> hints;
  for (const int wanted : {0, arch}) {
    for (const WrittenHint& hint : written_hints(attributes)) {
      const ir::HintRule* rule = ir::find_hint(hint.name());
      const auto value = hint_number(context, *hint.value);
      if (hint_number(context, *hint.arch) == wanted && rule && value && !ir::objection_to(*rule, *value, {}))
        hints[hint.name().str()] = {*value, hint.value->getExprLoc()};
    }
  }
  return hints;
}

void warn_at(ir::Kernel& kernel, const clang::ASTContext& context, SourceLocation where, const std::string& message) {
  kernel.signature.warnings.push_back({std::make_shared<ir::Statement>(describe(context, where, "")), message});
}

}  // namespace tile2cu::frontend

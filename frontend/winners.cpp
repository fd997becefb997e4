#include "frontend/winners.h"

#include <clang/AST/DeclCXX.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/StringSet.h>

#include "frontend/declarations.h"
#include "frontend/kernel_names.h"
#include "frontend/parse.h"
#include "frontend/rewrite/source_map.h"
#include "ir/base/diagnostics.h"
#include "ir/base/text.h"

namespace tile2cu::frontend {
namespace {

/// A piece of one of the program's files.
struct Part : Piece {
  SourceFile* file;

  bool has(llvm::StringRef word, size_t end) const {
    return llvm::any_of(llvm::seq(first, end), [&](size_t index) { return file->tokens[index].text == word; });
  }
};

[[noreturn]] void refuse_part(const SourceFile& file, size_t token, const std::string& message) {
  const size_t column = file.column_of(token);
  const llvm::StringRef rest = llvm::StringRef(file.text).substr(file.tokens[token].begin - column);
  throw ir::InputError(
      std::make_shared<ir::Statement>(ir::Statement{.file = file.name,
                                                    .line = static_cast<int>(file.line_of(token)),
                                                    .column = static_cast<int>(column + 1),
                                                    .source_line = rest.substr(0, rest.find_first_of("\r\n")).str()}),
      message);
}

void find_definitions(const clang::DeclContext& scope, llvm::StringRef name,
                      std::vector<const clang::FunctionDecl*>& found) {
  for (const clang::Decl* declaration : scope.noload_decls()) {
    if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl>(declaration))
      find_definitions(*llvm::cast<clang::DeclContext>(declaration), name, found);
    const auto* function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
    if (function && function->doesThisDeclarationHaveABody() && !is_tile_kernel(*function) &&
        (function->getNameAsString() == name || function->getQualifiedNameAsString() == name))
      found.push_back(function);
  }
}

class Copier {
 public:
  explicit Copier(SourceFile& main_file) {
    for (SourceFile* file : main_file.tree()) {
      for (const Piece& piece : pieces_of(*file)) {
        parts_.push_back({piece, file});
        if (piece.kind == Piece::Kind::opening) namespaces_.insert_range(piece.names);
      }
    }
  }

  /// Each copy stands before its original, so that it has the same scope and macros.
  void copy(const std::string& function, const Winner& winner) {
    llvm::StringSet<> reached = {function}, varying = {function};
    varying.insert_range(llvm::make_first_range(winner.macros));
    for (size_t known = 0; known != reached.size() + varying.size();) {
      known = reached.size() + varying.size();
      for (const Part& part : parts_) {
        if (!declares(part, reached) && !llvm::is_contained(part.names, "operator")) continue;
        for (const size_t index : mentions(part)) reached.insert(part.file->tokens[index].text);
        if (part.has("__tile_global__", part.last) || uses(part, varying)) varying.insert_range(part.names);
      }
    }
    for (const Part& part : parts_) {
      check(part, varying, winner);
      const auto is_given = [&](const std::string& name) { return winner.macros.contains(name); };
      if (declares(part, varying) && llvm::none_of(part.names, is_given)) add_copy(part, varying, winner.suffix);
    }
  }

 private:
  static bool declares(const Part& part, const llvm::StringSet<>& names) {
    return part.kind != Piece::Kind::opening &&
           llvm::any_of(part.names, [&](const std::string& name) { return names.contains(name); });
  }

  /// The tokens that may name something of the program's at namespace scope.
  std::vector<size_t> mentions(const Part& part) const {
    const std::vector<RawToken>& tokens = part.file->tokens;
    std::vector<size_t> found;
    for (size_t index = part.first; index <= part.last; ++index) {
      const llvm::StringRef before = index > 0 ? tokens[index - 1].text : "";
      const bool is_foreign = before == "::" && index > 1 && tokens[index - 2].kind == clang::tok::raw_identifier &&
                              !namespaces_.contains(tokens[index - 2].text) && tokens[index - 2].text != "return";
      if (tokens[index].kind == clang::tok::raw_identifier && before != "." && before != "->" && !is_foreign)
        found.push_back(index);
    }
    return found;
  }

  bool uses(const Part& part, const llvm::StringSet<>& names) const {
    return llvm::any_of(mentions(part), [&](size_t index) { return names.contains(part.file->tokens[index].text); });
  }

  void check(const Part& part, const llvm::StringSet<>& varying, const Winner& winner) const {
    const SourceFile& file = *part.file;
    const std::string lead = "the tuning file has several winners, ";
    if ((file.matches(part.first, {"#", "if"}) || file.matches(part.first, {"#", "elif"})) && uses(part, varying) &&
        !part.has("defined", part.last)) {
      refuse_part(file, part.first,
                  lead + "and this condition would hold for all; move it into a function, or use C++");
    }
    if (part.kind != Piece::Kind::declaration || !declares(part, varying)) return;
    if (llvm::is_contained(part.names, "operator") || file.matches(part.head + 1, {"std", "::"}))
      refuse_part(file, part.first, lead + "and this cannot be copied for each; make it a template");
    const bool is_function = file.tokens[part.last].text == "}";
    const auto is_variable = [&](size_t index) {
      return !llvm::is_contained({"constexpr", "const"}, file.tokens[index + 1].text) &&
             !llvm::is_contained({"constexpr", "const"}, file.tokens[index - 1].text);
    };
    for (size_t index = part.head; is_function && index < part.last; ++index) {
      if (file.tokens[index].text == "static" && part.has("{", index) && is_variable(index))
        refuse_part(file, index,
                    lead + "and each would get its own copy of this variable; move it out of the function");
    }
    const bool is_stateless = is_function || part.has("constexpr", part.last) ||
                              (file.tokens[part.last - 1].text == ")" && !part.has("=", part.last)) ||
                              llvm::is_contained({"using", "typedef", "struct", "class", "enum", "concept", "const"},
                                                 file.tokens[part.head].text);
    if (!is_stateless) {
      refuse_part(file, part.first,
                  cat(lead, "and each would get its own copy of this variable; make it independent of ",
                      join(llvm::make_first_range(winner.macros), " and ")));
    }
  }

  void add_copy(const Part& part, const llvm::StringSet<>& varying, const std::string& suffix) const {
    SourceFile& file = *part.file;
    const size_t begin = file.tokens[part.first].begin;
    std::set<Edit> renamings;
    for (const size_t index : mentions(part)) {
      const size_t end = file.tokens[index].end - begin;
      if (varying.contains(file.tokens[index].text)) renamings.insert({end, end, suffix});
    }
    const std::string line = line_directive(file.line_of(part.first), file.name);
    file.insert_before(part.first, cat(file.column_of(part.first) > 0 ? "\n" : "", line,
                                       apply_edits(file.text_of(part.first, part.last), renamings), "\n", line));
  }

  std::vector<Part> parts_;
  llvm::StringSet<> namespaces_;
};

void add_choice(const clang::FunctionDecl& definition, const TunedFunction& function, const SourceMap& map) {
  const auto body = map.position(definition.getBody()->getBeginLoc());
  if (!body) return map.error(definition.getLocation(), "a function with several winners cannot come from a macro");
  std::vector<std::string> arguments;
  for (const clang::ParmVarDecl* parameter : definition.parameters()) {
    const std::string name = parameter->getNameAsString();
    if (name.empty())
      return map.error(parameter->getLocation(), "a function with several winners must name its parameters");
    const bool is_moved = parameter->getType()->isRValueReferenceType() || parameter->getType()->isRecordType();
    arguments.push_back(is_moved ? cat("static_cast<decltype(", name, ")&&>(", name, ")") : name);
  }
  for (const std::string& size : function.size_names) {
    const auto is_it = [&](const clang::ParmVarDecl* one) {
      return one->getName() == size && one->getType()->isIntegerType();
    };
    if (llvm::none_of(definition.parameters(), is_it))
      return map.error(definition.getLocation(),
                       cat("the tuning file chooses by '", size, "', which is no integer parameter"));
  }
  const std::string sizes =
      join(function.size_names, ", ", [](const std::string& name) { return cat("double(", name, ")"); });
  std::string choice = cat("\n  switch (tile2cu::runtime::nearest_winner({", sizes, "}, ", function.table(), ")) {\n");
  for (const auto [position, winner] : llvm::enumerate(function.winners)) {
    if (!winner.suffix.empty())
      choice += cat("    case ", position, ": return ", definition.getName(), winner.suffix, "(", join(arguments, ", "),
                    ");\n");
  }
  SourceFile& file = *body->file;
  file.insert_after(body->token,
                    choice + "    default: break;\n  }\n" + line_directive(file.line_of(body->token), file.name));
}

}  // namespace

bool TunedFunction::has_copies() const {
  return llvm::any_of(winners, [](const Winner& winner) { return !winner.suffix.empty(); });
}

std::string TunedFunction::table() const {
  const bool has_one_arch =
      llvm::all_of(winners, [&](const Winner& winner) { return winner.target->arch == winners.front().target->arch; });
  return cat("{",
             join(winners, ", ",
                  [&](const Winner& winner) {
                    return cat("{", has_one_arch ? 0 : winner.target->arch, ", {", join(winner.sizes, ", "), "}}");
                  }),
             "}");
}

std::optional<std::set<std::string>> add_winners(ParseOptions& parsing, const ir::Target& target,
                                                 const std::vector<TunedFunction>& functions) {
  ParseOptions reading = parsing;
  reading.host_side = true;
  reading.warns = false;
  std::unique_ptr<SourceFile> main_file;
  SourceMap map(main_file);
  const auto unit =
      parse(reading, target, [&](clang::Preprocessor& preprocessor) { return map.observe(preprocessor); });
  if (!unit) return std::nullopt;

  Copier copier(*main_file);
  std::set<std::string> copied;
  for (const TunedFunction& function : functions) {
    std::vector<const clang::FunctionDecl*> definitions;
    find_definitions(*unit->getASTContext().getTranslationUnitDecl(), function.name, definitions);
    if (definitions.empty() || !function.has_copies()) continue;
    if (definitions.size() > 1)
      map.error(definitions[1]->getLocation(), "a function with several winners cannot be overloaded");
    add_choice(*definitions.front(), function, map);
    copied.insert(function.name);
    std::set<std::string> suffixes = {""};
    for (const Winner& winner : function.winners) {
      if (!suffixes.insert(winner.suffix).second) continue;
      copier.copy(definitions.front()->getNameAsString(), winner);
      for (const auto& [name, value] : winner.macros)
        parsing.flags.push_back(cat("-D", name, winner.suffix, "=", value));
    }
  }
  if (has_errors(*unit)) return std::nullopt;
  for (const SourceFile* file : main_file->tree()) {
    if (file->edits.empty()) continue;
    llvm::StringRef text = parsing.contents[file->name] = apply_edits(file->text, file->edits);
    text.consume_front("\xEF\xBB\xBF");
    parsing.contents[file->name] = cat("#include <tile2cu/launch/winners.h>\n", line_directive(1, file->name), text);
  }
  return copied;
}

}  // namespace tile2cu::frontend

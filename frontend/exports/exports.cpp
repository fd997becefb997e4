#include "frontend/exports/exports.h"

#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>

#include "frontend/exports/text.h"
#include "frontend/exports/types.h"
#include "frontend/kernel_names.h"
#include "frontend/lower/source.h"
#include "frontend/parse.h"
#include "frontend/spelling.h"
#include "ir/base/text.h"

namespace tile2cu::frontend {
namespace {

using exports::Function;

constexpr llvm::StringLiteral kProbeName = "tile2cu_find_exports";

struct Request {
  /// Empty for the default.
  std::string name;
  std::string expression;
};

Request read_request(llvm::StringRef text) {
  const auto [name, expression] = text.split('=');
  if (text.contains('=') && clang::isValidAsciiIdentifier(name)) return {name.str(), expression.str()};
  return {"", text.str()};
}

llvm::SmallVector<Request> requests_of(const ExportOptions& exporting) {
  return llvm::to_vector(llvm::map_range(exporting.functions, read_request));
}

/// Has Clang resolve each expression. If it cannot, it quotes the line with its comment.
std::string write_probe(llvm::ArrayRef<Request> requests) {
  std::string text = cat("__attribute__((host, device)) inline void ", kProbeName, "() {\n#line 1 \"--export\"\n");
  for (const Request& request : requests) {
    text += cat("{ auto* function = ", request.expression, "; }  // name one function, with its template arguments\n");
  }
  return text + "}\n";
}

std::string to_prefix(llvm::StringRef file) {
  std::string prefix = llvm::sys::path::stem(file).str();
  std::ranges::replace_if(prefix, [](char character) { return !llvm::isAlnum(character); }, '_');
  return prefix.empty() || !llvm::isAlpha(prefix.front()) ? "file" + prefix : prefix;
}

bool is_stream(clang::QualType type) {
  const clang::CXXRecordDecl* pointee = type->isPointerType() ? type->getPointeeCXXRecordDecl() : nullptr;
  return pointee && pointee->getName() == "CUstream_st";
}

class Finder {
 public:
  Finder(clang::ASTContext& context, const ProgramOptions& options)
      : context_(context),
        options_(options),
        survey_(survey(context)),
        names_(survey_),
        types_(context, to_prefix(options.parsing.file)) {}

  std::vector<Function> find(llvm::ArrayRef<Request> requests) {
    const auto* probe =
        context_.getTranslationUnitDecl()->lookup(&context_.Idents.get(kProbeName)).find_first<clang::FunctionDecl>();
    for (const auto [request, block] : llvm::zip(requests, probe->getBody()->children())) add(request, *block);
    if (!options_.exporting.all) return std::move(functions_);
    for (const clang::FunctionDecl* kernel : survey_.instances) {
      if (!kernel->getPrimaryTemplate() && !added_.contains(kernel)) add(*kernel, Request{"", qualified_name(*kernel)});
    }
    if (added_.empty() && requests.empty()) {
      error({}, "--export-all found no tile kernel that is not a template; name one, as in --export 'fill<16>'");
    }
    return std::move(functions_);
  }

 private:
  void error(clang::SourceLocation where, const std::string& message) const {
    clang::DiagnosticsEngine& diagnostics = context_.getDiagnostics();
    diagnostics.Report(where, diagnostics.getCustomDiagID(clang::DiagnosticsEngine::Error, "%0")) << message;
  }

  void add(const Request& request, const clang::Stmt& block) {
    const auto* variable = llvm::cast<clang::VarDecl>(*llvm::cast<clang::DeclStmt>(*block.child_begin())->decl_begin());
    const clang::Expr* value = variable->getInit()->IgnoreParenCasts();
    if (const auto* address = llvm::dyn_cast<clang::UnaryOperator>(value)) value = address->getSubExpr();
    const auto* mention = llvm::dyn_cast<clang::DeclRefExpr>(value->IgnoreParenCasts());
    const auto* function = mention ? llvm::dyn_cast<clang::FunctionDecl>(mention->getDecl()) : nullptr;
    if (!function) return error(value->getBeginLoc(), "--export takes the name of a function");
    if (!function->getDefinition()) {
      return error(function->getLocation(), "an exported function must be defined in this file or its headers");
    }
    add(*function->getDefinition(), request);
  }

  void add(const clang::FunctionDecl& declaration, const Request& request) {
    added_.insert(&declaration);
    const auto kind = kind_of(declaration);
    const auto instance = kind ? names_.name_of(declaration) : std::nullopt;
    if (!instance) return;
    // The address is a cast of the name.
    const size_t cast_length = cat("static_cast<", *spell_pointer_to(declaration), ">(").size();
    Function function{.kind = *kind,
                      .name = request.name.empty() ? instance->identifier : request.name,
                      .written = request.expression,
                      .callee = llvm::StringRef(instance->address).drop_front(cast_length).drop_back().str(),
                      .launcher_key = instance->launcher_key(),
                      .returns_status = !declaration.getReturnType()->isVoidType()};
    if (llvm::any_of(functions_, [&](const Function& other) { return other.name == function.name; })) {
      return error(declaration.getLocation(),
                   "two exports would be named '" + function.name +
                       "'; give one another name, as in --export 'other=static_cast<void (*)(float*)>(fill)'");
    }
    for (const auto [parameter, named] : llvm::zip_equal(declaration.parameters(), instance->parameters)) {
      add_parameter(function, *parameter, named.name);
    }
    if (function.kind == Function::Kind::tile_function) add_hints(function, declaration);
    functions_.push_back(std::move(function));
  }

  std::optional<Function::Kind> kind_of(const clang::FunctionDecl& function) const {
    const auto refuse = [&](const char* reason) {
      error(function.getLocation(), cat("cannot export '", qualified_name(function), "': ", reason));
      return std::nullopt;
    };
    const clang::QualType result = function.getReturnType();
    if (is_tile_kernel(function)) return Function::Kind::kernel;
    if (has_annotation(function, "tile2cu.tile")) {
      if (options_.lowering.strict) return refuse("under --strict a kernel must be declared __tile_global__");
      if (!result->isVoidType()) return refuse("a kernel returns void; store the result through a pointer");
      return Function::Kind::tile_function;
    }
    const bool is_device_only = function.hasAttr<clang::CUDADeviceAttr>() && !function.hasAttr<clang::CUDAHostAttr>();
    if (is_device_only) return refuse("declare it __tile__, or call it from a kernel");
    if (function.hasAttr<clang::CUDAGlobalAttr>()) {
      return refuse("it is not a tile kernel; export a host function that launches it");
    }
    if (llvm::count_if(function.parameters(), [](const auto* one) { return is_stream(one->getType()); }) != 1) {
      return refuse("a host function needs one cudaStream_t parameter, on which it queues its work");
    }
    const clang::EnumDecl* enumeration = result->getAsEnumDecl();
    if (!result->isVoidType() && !context_.hasSameType(result, context_.IntTy) &&
        !(enumeration && enumeration->getName() == "cudaError")) {
      return refuse("a host function must return void, or a CUDA error as cudaError_t or int");
    }
    return Function::Kind::host_function;
  }

  void add_parameter(Function& function, const clang::ParmVarDecl& declaration, const std::string& name) {
    const clang::QualType written = declaration.getType(), type = written.getNonReferenceType();
    const clang::QualType value = types_.with_alias(type.getUnqualifiedType());
    exports::Parameter parameter{.name = name == "restrict" ? "restrict_" : name,
                                 .spelling = spell(value, context_).value_or(""),
                                 .is_stream = !function.takes_grid() && is_stream(type),
                                 .is_restrict = type.isRestrictQualified()};
    try {
      if (written->isReferenceType() && (!type.isConstQualified() || type->isArrayType())) {
        throw exports::Unsupported{"a reference, other than to a constant scalar or struct"};
      }
      parameter.type = types_.read(value, function.name + "_" + name);
      parameter.bytes = context_.getTypeSizeInChars(value).getQuantity();
    } catch (const exports::Unsupported& unsupported) {
      error(declaration.getLocation(), cat("cannot export the parameter '", name, "': it is or holds ",
                                           unsupported.what, "; pass numbers, pointers, spans, or structs of them"));
    }
    function.parameters.push_back(std::move(parameter));
  }

  void add_hints(Function& function, const clang::FunctionDecl& declaration) const {
    const llvm::SmallVector<const clang::Attr*> attributes(declaration.attrs());
    for (const ir::Target* target : options_.targets) {
      const std::string hints = join(read_hints(context_, attributes, target->arch), "",
                                     [](const auto& hint) { return cat(", ", hint.first, " = ", hint.second.value); });
      if (!hints.empty()) function.hints.push_back(cat("[[cutile::hint(", target->arch, hints, ")]]\n"));
    }
  }

  clang::ASTContext& context_;
  const ProgramOptions& options_;
  Survey survey_;
  KernelNames names_;
  exports::TypeReader types_;
  llvm::DenseSet<const clang::FunctionDecl*> added_;
  std::vector<Function> functions_;
};

std::set<std::string> own_macros(const clang::Preprocessor& preprocessor) {
  const clang::SourceManager& sources = preprocessor.getSourceManager();
  std::set<std::string> names;
  for (const clang::IdentifierInfo* name : llvm::make_first_range(preprocessor.macros())) {
    const clang::MacroInfo* macro = preprocessor.getMacroInfo(name);
    if (macro && !name->getName().starts_with("_") && !sources.isInSystemHeader(macro->getDefinitionLoc())) {
      names.emplace(name->getName());
    }
  }
  // Hints are read through it.
  names.erase("cutile");
  return names;
}

std::optional<std::string> main_text(const ParseOptions& parsing) {
  if (parsing.contents.contains(parsing.file)) return parsing.contents.at(parsing.file);
  const auto buffer = llvm::MemoryBuffer::getFile(parsing.file);
  if (buffer) return (*buffer)->getBuffer().str();
  llvm::errs() << "tile2cu: error: cannot read '" << parsing.file << "': " << buffer.getError().message() << "\n";
  return std::nullopt;
}

}  // namespace

std::optional<std::string> add_export_probe(ParseOptions& parsing, const ExportOptions& exporting) {
  std::optional<std::string> text = main_text(parsing);
  if (text) parsing.contents[parsing.file] = *text + "\n\n" + write_probe(requests_of(exporting));
  return text;
}

std::optional<std::string> export_kernels_alone(clang::ASTContext& context, const ProgramOptions& options,
                                                std::vector<KernelInstance>& instances) {
  const std::vector<Function> functions = Finder(context, options).find(requests_of(options.exporting));
  std::vector<KernelInstance> exported;
  std::vector<std::string> tags;
  std::map<std::string, std::string> tags_by_key;
  for (const Function& function : functions) {
    if (function.kind != Function::Kind::kernel) return std::nullopt;
    std::string& tag = tags_by_key[function.launcher_key];
    if (tag.empty()) {
      const auto found = llvm::find_if(
          instances, [&](const KernelInstance& one) { return one.name.launcher_key() == function.launcher_key; });
      if (found == instances.end()) return std::nullopt;
      KernelInstance& instance = exported.emplace_back(found->name, std::move(found->kernels));
      tag = instance.name.tag = cat("Value<", exported.size(), ">");
      for (auto&& [own, parameter] : llvm::zip(instance.name.parameters, function.parameters))
        own.type = cat("const Bytes<", parameter.bytes, ">&");
      for (ir::Parameter& parameter : instance.kernels.front()->signature.parameters) parameter.source_type.clear();
    }
    tags.push_back(tag);
  }
  instances = std::move(exported);
  return exports::write_launchers_alone(functions, tags, exports::write_description(functions, options));
}

std::optional<Exported> export_functions(const ProgramOptions& options, ParseOptions parsing) {
  const std::optional<std::string> text = add_export_probe(parsing, options.exporting);
  if (!text) return std::nullopt;
  parsing.host_side = true;
  parsing.warns = false;
  if (!options.lowering.strict) parsing.kernel_calls = KernelCalls::skip;
  const auto unit = parse(parsing, *options.targets.front());
  if (!unit) return std::nullopt;
  const std::vector<Function> functions = Finder(unit->getASTContext(), options).find(requests_of(options.exporting));
  if (has_errors(*unit)) return std::nullopt;

  const std::string launchers = exports::write_launchers(functions, exports::write_description(functions, options),
                                                         own_macros(unit->getPreprocessor()));
  return Exported{.source = *text + "\n\n" + launchers,
                  .header = exports::write_header(functions, llvm::sys::path::filename(parsing.file).str(),
                                                  to_prefix(parsing.file))};
}

}  // namespace tile2cu::frontend

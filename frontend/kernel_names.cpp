#include "frontend/kernel_names.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>

#include "frontend/rewrite/source_file.h"
#include "frontend/spelling.h"

namespace tile2cu::frontend {
namespace {

/// A body can depend on one without a name only through the types of its parameters, which overloading tells apart.
bool is_part_of_tag(const clang::NamedDecl& parameter) { return !parameter.isImplicit() && parameter.getIdentifier(); }

/// `Kernel<...>` takes only types.
std::string as_type(const clang::NamedDecl& parameter, const std::string& text, const std::string& scope) {
  if (llvm::isa<clang::TemplateTypeParmDecl>(parameter)) return text;
  return scope + (llvm::isa<clang::NonTypeTemplateParmDecl>(parameter) ? "Value<" : "Template<") + text + ">";
}

std::string with_arguments(std::string name, const clang::FunctionDecl& function) {
  if (const clang::TemplateArgumentList* arguments = function.getTemplateSpecializationArgs()) {
    llvm::raw_string_ostream stream(name);
    clang::PrintingPolicy policy = function.getASTContext().getPrintingPolicy();
    policy.SuppressScope = true;
    policy.SuppressDefaultTemplateArgs = true;
    clang::printTemplateArgumentList(stream, arguments->asArray(), policy,
                                     function.getPrimaryTemplate()->getTemplateParameters());
  }
  return name;
}

std::string to_identifier(llvm::StringRef text) {
  constexpr size_t kReadableLength = 48;
  std::string identifier;
  for (const char character : text) {
    if (llvm::isAlnum(character)) {
      identifier += character;
    } else if (!identifier.empty() && !identifier.ends_with('_')) {
      if (identifier.size() >= kReadableLength) break;
      identifier += '_';
    }
  }
  if (identifier.empty() || llvm::isDigit(identifier.front())) identifier.insert(0, "kernel_");
  return llvm::StringRef(identifier).rtrim('_').str();
}

std::nullopt_t report_unnameable(const clang::FunctionDecl& instance) {
  clang::DiagnosticsEngine& diagnostics = instance.getASTContext().getDiagnostics();
  const clang::SourceLocation use = instance.getPointOfInstantiation();
  diagnostics.Report(
      use.isValid() ? use : instance.getLocation(),
      diagnostics.getCustomDiagID(clang::DiagnosticsEngine::Error,
                                  "the arguments of tile kernel %0 cannot be spelled at namespace scope; "
                                  "use named types declared outside functions, and aggregates as values"))
      << &instance;
  return std::nullopt;
}

}  // namespace

KernelNames::KernelNames(const Survey& survey) {
  llvm::StringMap<int> overloads;
  for (const clang::FunctionDecl* kernel : survey.kernels) {
    if (!kernel->doesThisDeclarationHaveABody()) continue;
    const std::string name = with_arguments(qualified_name(*kernel), *kernel);
    const int count = ++overloads[name];
    labels_[kernel] = string_literal(count == 1 ? name : name + " #" + std::to_string(count));
  }
}

std::string KernelNames::tag_within(const clang::FunctionDecl& definition) const {
  const std::string scope = "tile2cu::runtime::";
  std::string tag = scope + "Kernel<" + labels_.lookup(&definition);
  if (const clang::FunctionTemplateDecl* pattern = definition.getDescribedFunctionTemplate()) {
    for (const clang::NamedDecl* parameter : *pattern->getTemplateParameters()) {
      if (!is_part_of_tag(*parameter)) continue;
      tag +=
          ", " + as_type(*parameter, parameter->getName().str(), scope) + (parameter->isParameterPack() ? "..." : "");
    }
  }
  return tag + ">";
}

std::optional<InstanceName> KernelNames::name_of(const clang::FunctionDecl& instance) const {
  const clang::ASTContext& context = instance.getASTContext();
  const auto address = spell_address(instance);
  if (!address) return report_unnameable(instance);
  const clang::FunctionDecl* definition =
      instance.isTemplateInstantiation() ? instance.getTemplateInstantiationPattern() : &instance;

  InstanceName name{.identifier = to_identifier(with_arguments(instance.getNameAsString(), instance)),
                    .tag = "Kernel<" + labels_.lookup(definition),
                    .address = *address};
  if (const clang::FunctionTemplateDecl* pattern = definition->getDescribedFunctionTemplate()) {
    for (const auto [parameter, argument] :
         llvm::zip_equal(*pattern->getTemplateParameters(), instance.getTemplateSpecializationArgs()->asArray())) {
      if (!is_part_of_tag(*parameter)) continue;
      for (const clang::TemplateArgument& element : flatten(argument)) {
        name.tag += ", " + as_type(*parameter, spell(element, context).value_or(""), "");
      }
    }
  }
  name.tag += ">";
  const std::vector<std::string> names = parameter_names(instance);
  for (const auto [parameter, parameter_name] : llvm::zip_equal(instance.parameters(), names)) {
    name.parameters.push_back({spell(parameter->getType().getUnqualifiedType(), context).value_or(""), parameter_name});
  }
  return name;
}

std::vector<std::string> parameter_names(const clang::FunctionDecl& function) {
  llvm::StringMap<int> uses;
  for (const clang::ParmVarDecl* parameter : function.parameters()) ++uses[parameter->getName()];
  std::vector<std::string> names;
  for (const clang::ParmVarDecl* parameter : function.parameters()) {
    std::string name = parameter->getName().str();
    if (name.empty() || uses[name] > 1) {
      const std::string stem = name.empty() ? "unnamed" : name;
      for (int number = 0; uses.contains(name); ++number) name = stem + "_" + std::to_string(number);
      uses[name] = 1;
    }
    names.push_back(name);
  }
  return names;
}

}  // namespace tile2cu::frontend

#include "frontend/rewrite/rewriter.h"

#include <clang/AST/Expr.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>

#include "frontend/rewrite/guard_text.h"
#include "frontend/rewrite/host_functions.h"
#include "frontend/rewrite/prefixed_names.h"
#include "frontend/rewrite/render.h"
#include "frontend/rewrite/shared_variables.h"
#include "frontend/rewrite/word_edits.h"
#include "frontend/spelling.h"
#include "ir/base/text.h"
#include "runtime/include/tile2cu/version.h"

namespace tile2cu::frontend {
namespace {

constexpr llvm::StringLiteral kArchitectureMacro = "__CUDA_ARCH__";

}  // namespace

void Rewriter::add(const Survey& survey, const SourceMap& map, bool calls_kernels) {
  calls_kernels_ |= calls_kernels;
  check_kernel_declarations(survey, map);
  if (options_.replaces_kernels()) write_host_functions(survey, map, options_, calls_kernels, expansions_);
  if (options_.machine == Machine::gpu) make_helpers_inline(survey, map);
  if (!options_.replaces_kernels()) announce_clusters(survey, map, expansions_);
  if (options_.on_cpu()) rewrite_shared_variables(survey, map, expansions_);
  launches_.add(survey, map, expansions_);
  note_addresses(survey, map);
  note_device_code(survey, map);
  for (const clang::NamedDecl* entity : survey.tile_entities) note_device_name(*entity);
  if (!calls_kernels) return;
  for (const clang::FunctionDecl* kernel : survey.kernels) note_device_name(*kernel);
}

void Rewriter::note_device_name(const clang::NamedDecl& entity) {
  if (entity.getIdentifier() && !llvm::isASCII(entity.getName())) non_ascii_names_.emplace(entity.getName());
}

std::string Rewriter::ascii_spellings() const {
  if (non_ascii_names_.empty()) return "";
  std::string text = "// nvcc takes only ASCII in the names of device functions and variables.\n";
  for (const std::string& name : non_ascii_names_) text += "#define " + name + " tile2cu_" + llvm::toHex(name) + "\n";
  return text + "\n";
}

void Rewriter::note_addresses(const Survey& survey, const SourceMap& map) {
  for (const clang::DeclRefExpr* mention : survey.addresses) {
    const auto& kernel = *llvm::cast<clang::FunctionDecl>(mention->getDecl());
    const bool is_launcher = is_tile_kernel(kernel) && options_.replaces_kernels();
    if (kernel.isTemplated() || !(is_launcher || options_.on_cpu())) continue;
    const std::string kind = !is_tile_kernel(kernel) ? "kernel" : is_launcher ? "launcher" : "reference";
    if (const auto address = spell_address(kernel)) {
      registrations_.insert("register_" + kind + "(" + *address + ")");
    } else {
      map.error(mention->getLocation(),
                "a kernel whose address is taken cannot have local or unnamed types as arguments");
    }
  }
}

void Rewriter::note_device_code(const Survey& survey, const SourceMap& map) {
  for (const clang::FunctionDecl* function : survey.device_functions) {
    if (!function->getBody()) continue;
    const auto first = map.position(function->getBody()->getBeginLoc());
    const auto last = map.position(function->getBody()->getEndLoc());
    if (!first || !last || first->file != last->file) continue;
    for (size_t index = first->token; index < last->token; ++index) {
      if (first->file->tokens[index].text == kArchitectureMacro)
        device_architecture_tests_.insert({first->file, index});
    }
  }
}

bool Rewriter::mentions(llvm::StringRef name) const {
  return llvm::any_of(main_file_->tree(), [&](const SourceFile* file) {
    return llvm::any_of(file->tokens, [&](const RawToken& token) { return token.text == name; });
  });
}

bool Rewriter::tests_architecture() const {
  return llvm::any_of(main_file_->tree(), [](const SourceFile* file) {
    return llvm::any_of(file->tokens, [](const RawToken& token) {
      return token.text.starts_with("__CUDA_ARCH_") || token.text.starts_with("__CUDA_HAS_ARCH_");
    });
  });
}

bool Rewriter::host_depends_on_architecture() const {
  for (SourceFile* file : main_file_->tree()) {
    for (size_t index = 0; index < file->tokens.size(); ++index) {
      if (file->tokens[index].text == kArchitectureMacro && !device_architecture_tests_.contains({file, index})) {
        return true;
      }
    }
  }
  return false;
}

std::map<std::string, std::string> Rewriter::expand_macros() {
  launches_.expand_mixed_macros(expansions_);
  std::map<std::string, std::pair<const SourceFile*, std::set<Edit>>> by_name;
  for (const auto& [file, edit] : expansions_) {
    by_name[file->name].first = file;
    by_name[file->name].second.insert(edit);
  }
  std::map<std::string, std::string> contents;
  for (const auto& [name, changes] : by_name) contents[name] = apply_edits(changes.first->text, changes.second);
  return contents;
}

std::string Rewriter::finish(std::map<std::string, std::string> definitions, const Guards& guards,
                             const std::set<std::string>& macros) {
  std::erase_if(definitions, [&](const auto& definition) {
    const llvm::StringRef name = llvm::StringRef(definition.first).split('(').first;
    return !mentions(name) && !guards.given_macros.contains(name.str());
  });
  launches_.write();
  if (options_.on_cpu()) {
    for (const auto& [file, token] : device_architecture_tests_) file->replace(token, token, "TILE2CU_EMULATED_ARCH");
  }
  for (SourceFile* file : main_file_->tree()) {
    remove_hints(*file, options_);
    if (options_.replaces_kernels()) remove_kernel_specifiers(*file, options_, calls_kernels_);
    if (!registrations_.empty()) redirect_runtime_calls(*file);
    // Libraries that know nothing of tiles ask about the compiler that will really compile them.
    if (!file->edits.empty() || llvm::StringRef(file->text).contains_insensitive("tile") ||
        guards.files_testing_cuda.contains(file->name))
      definitions.merge(keep_compiler_macros(*file, options_));
  }
  const GuardText checks = write_guards(guards, definitions, options_);

  const std::string plain = render(*main_file_, options_) + registrations(macros);
  const std::string program = with_prefixed_names(plain, macros);
  std::string text = "#include <tile2cu/runtime.h>\n";
  if (program != plain) text += "#include <tile2cu/launch/prefixed.h>\n";
  if (launches_.any_by_address() || !registrations_.empty()) text += "#include <tile2cu/launch/by_address.h>\n";
  if (checks.needs_header) text += "#include <tile2cu/guards.h>\n";
  if (!options_.is_standalone) {
    text += cat("static_assert(tile2cu::runtime::kHeadersVersion == ", runtime::kHeadersVersion,
                ", \"headers of another tile2cu: translate the source again\");\n");
  }
  text += "\n// Generated by tile2cu from " + string_literal(llvm::sys::path::filename(main_file_->name)) + ".";
  text += options_.replaces_kernels() ? " The CUDA kernels follow the program.\n\n" : "\n\n";
  if (options_.machine == Machine::gpu) {
    text += "#pragma nv_diag_suppress 177  // what only tile code used is now unused\n\n" + ascii_spellings();
  }
  return text + checks.before_program + program + checks.after_program;
}

std::string Rewriter::registrations(const std::set<std::string>& macros) const {
  if (registrations_.empty()) return "";
  std::string text = "\n// The kernels whose address the program takes.\n";
  for (const std::string name : {"maybe_unused", "register_kernel", "register_launcher", "register_reference"}) {
    if (macros.contains(name)) text += "#undef " + name + "\n";
  }
  text += "[[maybe_unused]] static const bool tile2cu_registered[] = {\n";
  for (const std::string& call : registrations_) text += "    tile2cu::by_address::" + call + ",\n";
  return text + "};\n";
}

}  // namespace tile2cu::frontend

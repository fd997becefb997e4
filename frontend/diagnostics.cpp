#include "frontend/diagnostics.h"

#include <clang/Basic/DiagnosticSema.h>
#include <clang/Basic/SourceManager.h>

namespace tile2cu::frontend {
namespace {

using Level = clang::DiagnosticsEngine::Level;

clang::FullSourceLoc place_of(const clang::Diagnostic& diagnostic) {
  return clang::FullSourceLoc(diagnostic.getLocation(), diagnostic.getSourceManager());
}

bool is_in_library(const clang::Diagnostic& diagnostic) {
  return diagnostic.getLocation().isValid() && diagnostic.getSourceManager().isInSystemHeader(diagnostic.getLocation());
}

/// What the assertion's author wrote, if the diagnostic is about a failed one that has a message.
std::optional<std::string> assertion_message(const clang::Diagnostic& diagnostic) {
  if (diagnostic.getID() != clang::diag::err_static_assert_requirement_failed &&
      diagnostic.getID() != clang::diag::err_static_assert_failed) {
    return std::nullopt;
  }
  const unsigned last = diagnostic.getNumArgs() - 1;
  if (diagnostic.getArgKind(last) != clang::DiagnosticsEngine::ak_std_string || diagnostic.getArgStdStr(last).empty()) {
    return std::nullopt;
  }
  return diagnostic.getArgStdStr(last);
}

}  // namespace

Printer::Printer(clang::DiagnosticOptions& options, KernelCalls calls) : options_(options), printer_(stream_, options) {
  stream_.enable_colors(options.ShowColors);
  if (calls == KernelCalls::skip) expected_ = clang::diag::err_global_call_not_config;
  if (calls == KernelCalls::accept) expected_ = clang::diag::err_kern_call_not_global_function;
}

void Printer::release() {
  is_released_ = true;
  for (const Finding& finding : std::exchange(findings_, {})) {
    if (admit(finding.level)) llvm::errs() << finding.text;
  }
}

bool Printer::admit(Level level) {
  constexpr unsigned kMaxErrors = 20;
  if (NumErrors >= kMaxErrors) return false;
  NumErrors += level >= Level::Error;
  return true;
}

void Printer::BeginSourceFile(const clang::LangOptions& language, const clang::Preprocessor* preprocessor) {
  printer_.BeginSourceFile(language, preprocessor);
  renderer_.emplace(stream_, language, options_, preprocessor);
}

void Printer::EndSourceFile() {
  render_held();
  pass_on();
  printer_.EndSourceFile();
}

void Printer::HandleDiagnostic(Level level, const clang::Diagnostic& diagnostic) {
  if (level != Level::Note) {
    render_held();
    pass_on();
    const bool is_expected = diagnostic.getID() == expected_;
    saw_expected_error_ |= is_expected;
    is_quiet_ = is_expected || (is_released_ && !admit(level));
    if (!is_quiet_ && !is_released_) findings_.push_back({level, diagnostic.getID()});
  }
  if (is_quiet_) return;
  if (!findings_.empty()) findings_.back().locations.push_back(diagnostic.getLocation());
  render(level, diagnostic);
  pass_on();
}

void Printer::render(Level level, const clang::Diagnostic& diagnostic) {
  if (const auto message = assertion_message(diagnostic); message && is_in_library(diagnostic)) {
    held_ = {place_of(diagnostic), *message};
  } else if (!held_) {
    printer_.setPrefix(diagnostic.getLocation().isValid() ? "" : "tile2cu");
    printer_.HandleDiagnostic(level, diagnostic);
  } else if (diagnostic.getLocation().isValid() && !is_in_library(diagnostic)) {
    // This note tells what the program asked for, with the types and shapes.
    held_->place = place_of(diagnostic);
    render_held();
    const clang::StoredDiagnostic note(level, diagnostic);
    renderer_->emitDiagnostic(note.getLocation(), level, note.getMessage(), {}, {});
  }
}

void Printer::render_held() {
  if (held_) renderer_->emitDiagnostic(held_->place, Level::Error, held_->message, {}, {});
  held_.reset();
}

void Printer::pass_on() {
  if (findings_.empty()) {
    llvm::errs() << text_;
  } else {
    findings_.back().text += text_;
  }
  text_.clear();
}

}  // namespace tile2cu::frontend

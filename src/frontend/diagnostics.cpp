#include "frontend/diagnostics.h"

#include <clang/Basic/DiagnosticSema.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/TextDiagnostic.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>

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

class Printer : public clang::TextDiagnosticPrinter {
 public:
  Printer(clang::DiagnosticOptions& options, KernelCalls calls)
      : TextDiagnosticPrinter(llvm::errs(), options), options_(options) {
    if (calls == KernelCalls::skip) expected_ = clang::diag::err_global_call_not_config;
    if (calls == KernelCalls::accept) expected_ = clang::diag::err_kern_call_not_global_function;
  }

  void BeginSourceFile(const clang::LangOptions& language, const clang::Preprocessor* preprocessor) override {
    TextDiagnosticPrinter::BeginSourceFile(language, preprocessor);
    renderer_.emplace(llvm::errs(), language, options_, preprocessor);
  }

  void EndSourceFile() override {
    print_held();
    TextDiagnosticPrinter::EndSourceFile();
  }

  void HandleDiagnostic(Level level, const clang::Diagnostic& diagnostic) override {
    constexpr unsigned kMaxErrors = 20;
    if (level != Level::Note) {
      print_held();
      is_quiet_ = diagnostic.getID() == expected_ || getNumErrors() >= kMaxErrors;
    }
    if (is_quiet_) return;
    if (const auto message = assertion_message(diagnostic); message && is_in_library(diagnostic)) {
      ++NumErrors;
      held_ = {place_of(diagnostic), *message};
    } else if (!held_) {
      setPrefix(diagnostic.getLocation().isValid() ? "" : "tile2cu");
      TextDiagnosticPrinter::HandleDiagnostic(level, diagnostic);
    } else if (diagnostic.getLocation().isValid() && !is_in_library(diagnostic)) {
      // This note tells what the program asked for, with the types and shapes.
      held_->place = place_of(diagnostic);
      print_held();
      const clang::StoredDiagnostic note(level, diagnostic);
      renderer_->emitDiagnostic(note.getLocation(), level, note.getMessage(), {}, {});
    }
  }

 private:
  struct HeldError {
    clang::FullSourceLoc place;
    std::string message;
  };

  void print_held() {
    if (held_) renderer_->emitDiagnostic(held_->place, Level::Error, held_->message, {}, {});
    held_.reset();
  }

  clang::DiagnosticOptions& options_;
  std::optional<clang::TextDiagnostic> renderer_;
  /// A failed assertion, until its notes come to the program.
  std::optional<HeldError> held_;
  std::optional<unsigned> expected_;
  bool is_quiet_ = false;
};

}  // namespace

std::unique_ptr<clang::DiagnosticConsumer> make_printer(clang::DiagnosticOptions& options, KernelCalls calls) {
  return std::make_unique<Printer>(options, calls);
}

}  // namespace tile2cu::frontend

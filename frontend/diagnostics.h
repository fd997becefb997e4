// Prints what Clang finds wrong with a program.
#pragma once

#include <clang/Frontend/TextDiagnostic.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>

#include <optional>
#include <string>
#include <vector>

#include "frontend/parse_options.h"

namespace tile2cu::frontend {

/// An error or a warning, with its notes.
struct Finding {
  clang::DiagnosticsEngine::Level level;
  unsigned id;
  /// Its own comes first.
  std::vector<clang::SourceLocation> locations;
  std::string text;

  bool is_error() const { return level >= clang::DiagnosticsEngine::Error; }
};

/// It keeps quiet about the error that `calls` expects, and about all after the first twenty. A misuse that a
/// library's `static_assert` catches is reported at the program's own line.
class Printer : public clang::DiagnosticConsumer {
 public:
  Printer(clang::DiagnosticOptions& options, KernelCalls calls);

  /// Nothing is printed or counted until this is called, which leaves time to take findings out.
  void release();
  std::vector<Finding>& findings() { return findings_; }
  bool saw_expected_error() const { return saw_expected_error_; }

  void BeginSourceFile(const clang::LangOptions& language, const clang::Preprocessor* preprocessor) override;
  void EndSourceFile() override;
  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override;

 private:
  struct HeldError {
    clang::FullSourceLoc place;
    std::string message;
  };

  void render(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic);
  void render_held();
  /// Prints what has been rendered, or adds it to the last finding.
  void pass_on();
  /// Counts it; false if there have been too many.
  bool admit(clang::DiagnosticsEngine::Level level);

  clang::DiagnosticOptions& options_;
  std::string text_;
  llvm::raw_string_ostream stream_{text_};
  clang::TextDiagnosticPrinter printer_;
  std::optional<clang::TextDiagnostic> renderer_;
  std::vector<Finding> findings_;
  /// A failed assertion, until its notes come to the program.
  std::optional<HeldError> held_;
  std::optional<unsigned> expected_;
  bool is_quiet_ = false, is_released_ = false, saw_expected_error_ = false;
};

}  // namespace tile2cu::frontend

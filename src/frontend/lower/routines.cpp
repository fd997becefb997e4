// `map` and `per_thread`.
#include "frontend/lower/interpreter.h"
#include "frontend/lower/refusal.h"

namespace tile2cu::frontend {

ir::Value* Interpreter::map(const clang::CallExpr&, const clang::FunctionDecl&) {
  refuse("'map' is not supported yet");
}

void Interpreter::per_thread(const clang::CallExpr&, const clang::FunctionDecl&) {
  refuse("'per_thread' is not supported yet");
}

}  // namespace tile2cu::frontend

// Code for tiles with two elements in a register (ir/pairs.h), and for narrow elements that lie in whole words.
#pragma once

#include "codegen/frame.h"
#include "ir/pairs.h"

namespace tile2cu::codegen {

/// The type of the variable for `value`.
Element register_type(const Value* value);

/// For an operation with a paired result: the register whose first element is at `at`.
Expr paired_register(Frame& frame, const Op& op, const Coordinates& at);
/// For a `Convert` of a paired tile to one that is not.
Expr unpacked_element(Frame& frame, const Op& op, const Coordinates& at);

/// Like `Frame::element`, for a u8 that needs a register of its own.
Expr byte_of(Frame& frame, const Value* value, const Coordinates& at);

/// False, with nothing written, unless `op` saturates and its steps have no variables.
bool write_saturation(Frame& frame, const Op& op);

/// The variable that has the elements of `value` as pairs, in the order of `layout`, if there is one.
std::optional<Variable> pairs_in_order(Frame& frame, const Value* value, const Layout& layout);

/// Like `Frame::in_registers`, for a reader of whole words.
Variable in_words(Frame& frame, const Value* value, const Layout& layout, llvm::StringRef wish);

}  // namespace tile2cu::codegen

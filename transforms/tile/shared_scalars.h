// Scalars that one thread finds and all must learn.
#pragma once

#include "ir/builder.h"

namespace tile2cu::transforms {

/// Makes a scalar result a tile of one element, from which its users take the scalar.
inline void give_as_tile(ir::Value& result) {
  ir::Op* scalar = ir::Builder::after(result.op()).create(ir::OpKind::Reshape, {nullptr}, {result.type});
  result.replace_uses_with(scalar->result());
  result.type.shape = {1};
  scalar->set_operand(0, &result);
  scalar->result()->name = std::exchange(result.name, "");
}

}  // namespace tile2cu::transforms

// Bytes that are only moved and compared need no zeros above them. They go to the high bytes of the halves instead,
// paired with the next byte but one. A loaded word is then one register as it stands, and another after a shift.
//
//   %a: i32[1024] {h2 r4 l32 w4} = convert %bytes    ->    %a: u8[1024] {r2 h2 r2/2 l32 w4} = convert %bytes
//   %b: i32[1024] {h2 r4 l32 w4} = min %a, %c              %b: u8[1024] {r2 h2 r2/2 l32 w4} = min %a, %c
#pragma once

#include "ir/op.h"

namespace tile2cu::transforms {

void use_high_bytes(ir::Block& body);

}  // namespace tile2cu::transforms

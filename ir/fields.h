// The fields of the IR's structs, listed once. The printer, the parser and equality are derived from these lists.
#pragma once

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

#include <array>
#include <bit>
#include <tuple>

#include "ir/access.h"
#include "ir/kernel.h"

namespace tile2cu::ir {

template <class T>
struct Fields;

// The binding does not compile unless the list has all of the struct's fields.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILE2CU_FIELDS(Struct, ...)                         \
  template <>                                               \
  struct Fields<Struct> {                                   \
    static constexpr llvm::StringRef kNames = #__VA_ARGS__; \
    static auto of(auto& self) {                            \
      auto& [__VA_ARGS__] = self;                           \
      return std::tie(__VA_ARGS__);                         \
    }                                                       \
  }
// NOLINTEND(bugprone-macro-parentheses)

TILE2CU_FIELDS(Constant, integer, real);
TILE2CU_FIELDS(Axis, axis);
TILE2CU_FIELDS(AxisOrder, order);
TILE2CU_FIELDS(Steps, steps);
TILE2CU_FIELDS(Symbol::Parameter, source_index, type, name);
TILE2CU_FIELDS(Symbol, spelling, definition, is_read_only, is_volatile, is_in_constant_bank, parameter);
TILE2CU_FIELDS(Text, text);
TILE2CU_FIELDS(CheckAttributes, function, text);
TILE2CU_FIELDS(Promise, divisor, lowest, highest, is_misaligned);
TILE2CU_FIELDS(Arithmetic, math, rounding, flush_subnormals, is_often_idle);
TILE2CU_FIELDS(Reduction, axis, commutative, layout, shape, resumes_at);
TILE2CU_FIELDS(Summation, term, axes, shape, layout);
TILE2CU_FIELDS(Sliding, axis, width, math, run);
TILE2CU_FIELDS(Ordering, axis, descending, layout, key_bits, lowest_key);
TILE2CU_FIELDS(Merging, axis, sorted, layout);
TILE2CU_FIELDS(ArrayAttributes, type, buffer);
TILE2CU_FIELDS(Routine, callee, definition, captures, accesses_memory, joins_threads, threads, shape, layout, guards);
TILE2CU_FIELDS(ChannelAttributes, depth, readers);
TILE2CU_FIELDS(LoopHints, stages, unroll, steps, walks_grid, walks_parts, pauses, wraps_in, may_descend);
TILE2CU_FIELDS(AccessAttributes, shape, axes, allow_tma, atomic, order, scope, is_volatile, transfer, borders,
               eviction);
TILE2CU_FIELDS(Border, kind, cell);
TILE2CU_FIELDS(Dimension, axis, origin, stride, extent, first, end, border);
TILE2CU_FIELDS(Access, base, offsets, mask, data, expected, shared, piece, dimensions);

TILE2CU_FIELDS(Transfer, axis, vector, layout, is_cut, is_rounded, is_flat, is_fallback, by_producer, map, map_order,
               row_map, halved_axis, lane_copies);
TILE2CU_FIELDS(SharedTransfer, axis, vector, matrices, layout, shifted_step, reads_padding);
TILE2CU_FIELDS(TensorTransfer, layout, row_warps, column_warps, follows_barrier);
TILE2CU_FIELDS(PatchGrid, counts, steps);
TILE2CU_FIELDS(MatrixForm, k_major, group_rows, vector, members, member);
TILE2CU_FIELDS(MmaAttributes, atom, row_warps, column_warps, from_registers, forms, partial_columns, may_fuse,
               subtracts, blocks);
TILE2CU_FIELDS(BufferRef, buffer);
TILE2CU_FIELDS(QueueRef, queue);
TILE2CU_FIELDS(Pending, groups, source, until_written);
TILE2CU_FIELDS(Placement, stage, order);
TILE2CU_FIELDS(RoleAttributes, name, first_warp, warps, single_thread, registers, barrier, turn_barriers, is_issuer);

TILE2CU_FIELDS(Buffer, name, type, order, space, padding, spare_rows, swizzle, stages, is_operand, is_resident, is_part,
               is_per_warp, is_array, queue, location, area, overlay, column);
TILE2CU_FIELDS(Queue, name, stages, bytes, read_by_threads, is_paired, is_single_use, is_channel, depth, commits,
               releases, holds_sums, is_joint);
TILE2CU_FIELDS(TensorMap, name, base, extents, strides, box, swizzle, condition, rounds);
TILE2CU_FIELDS(Assumption, value, promise, array);
TILE2CU_FIELDS(Remark, location, path, reason, remedy);
TILE2CU_FIELDS(Diagnostic, location, message);
TILE2CU_FIELDS(Schedule, warps, producer_warps, occupancy, cluster, persistent, packed, parts, shared_bytes,
               tensor_columns, spare_bytes, buffers, members, queues, maps, assumptions, widest_grid, device_bytes,
               all_aligned, host, warnings, has_cut_stages, remarks);

TILE2CU_FIELDS(Parameter, source_index, byte_offset, is_restrict, source_type);
TILE2CU_FIELDS(Hint, value, location);
TILE2CU_FIELDS(NamedLength, name, length);
TILE2CU_FIELDS(Signature, name, display_name, location, target, parameters, hints, warnings, constants, cluster,
               is_compact, joins_grid);

#undef TILE2CU_FIELDS

template <class T>
concept HasFields = requires { Fields<std::remove_const_t<T>>::kNames; };

/// Calls `visit(name, field of a, the same of b)` for each field.
template <HasFields T, class Visit>
void zip_fields(T& a, const std::type_identity_t<T>& b, Visit visit) {
  using List = Fields<std::remove_const_t<T>>;
  const auto first = List::of(a);
  const auto second = List::of(b);
  llvm::StringRef names = List::kNames;
  const auto next_name = [&] { return std::exchange(names, names.split(", ").second).split(", ").first; };
  [&]<size_t... I>(std::index_sequence<I...>) {
    (visit(next_name(), std::get<I>(first), std::get<I>(second)), ...);
  }(std::make_index_sequence<std::tuple_size_v<decltype(first)>>{});
}

template <class T, template <class...> class Template>
constexpr bool kIsInstanceOf = false;
template <template <class...> class Template, class... Arguments>
constexpr bool kIsInstanceOf<Template<Arguments...>, Template> = true;

/// What the text of a kernel has on lines of its own, or not at all, and not among the fields of its owner.
template <class T>
constexpr bool kStandsApart = kIsInstanceOf<T, std::deque> || llvm::is_one_of<T, Block, Location>::value;

/// Field by field. Floating numbers are equal if their bits are.
template <class T>
bool is_same_value(const T& a, const T& b) {
  if constexpr (kStandsApart<T>) {
    return true;
  } else if constexpr (HasFields<T>) {
    bool is_same = true;
    zip_fields(a, b, [&](llvm::StringRef, const auto& x, const auto& y) { is_same = is_same && is_same_value(x, y); });
    return is_same;
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<uint64_t>(a) == std::bit_cast<uint64_t>(b);
  } else if constexpr (kIsInstanceOf<T, std::optional>) {
    return a.has_value() == b.has_value() && (!a || is_same_value(*a, *b));
  } else if constexpr (kIsInstanceOf<T, std::pair>) {
    return a.first == b.first && is_same_value(a.second, b.second);
  } else if constexpr (std::ranges::range<T>) {
    return std::ranges::equal(a, b, [](const auto& x, const auto& y) { return is_same_value(x, y); });
  } else {
    return a == b;
  }
}

/// The names of an enumeration's values, in their order.
llvm::ArrayRef<const char*> names_of(Rounding /*any*/);
llvm::ArrayRef<const char*> names_of(Eviction /*any*/);
llvm::ArrayRef<const char*> names_of(Term /*any*/);
llvm::ArrayRef<const char*> names_of(AtomicKind /*any*/);
llvm::ArrayRef<const char*> names_of(MemoryOrder /*any*/);
llvm::ArrayRef<const char*> names_of(MemoryScope /*any*/);
llvm::ArrayRef<const char*> names_of(Border::Kind /*any*/);
llvm::ArrayRef<const char*> names_of(MemorySpace /*any*/);
llvm::ArrayRef<const char*> names_of(PingPongStep /*any*/);
llvm::ArrayRef<const char*> names_of(Storage /*any*/);
llvm::ArrayRef<const char*> names_of(OpKind /*any*/);

}  // namespace tile2cu::ir

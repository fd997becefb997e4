// Gathers of a few neighbouring narrow elements, such as an RGB pixel or two, read the aligned words that these lie in.
// The launcher checks that rows start and end on words, so each word is wholly inside its row or wholly outside, where
// it gives zero as its elements would. Tests that follow from clamps are dropped.
//
//   %a: u8[64x3] = load base=%in + %x * 3 + channel              %word: u32[64x1] = load offsets=%x * 3 >> 2
//   %b: u8[64x3] = load base=%in + (%x + 1) * 3 + ...       ->   ... the next two, and funnel shifts
//                                                                %a = convert (byte_of %bytes, channel)
#include <llvm/ADT/STLExtras.h>

#include <numeric>

#include "ir/analysis/effects.h"
#include "ir/base/text.h"
#include "transforms/passes.h"
#include "transforms/tile/pixel_gathers.h"

namespace tile2cu::transforms {
namespace {

constexpr int64_t kBytesOfWord = 4, kMostGatheredBytes = 8, kLongestGatheredRow = int64_t{1} << 27;

/// So that positions are compared with it in 32 bits.
void require_short_bound(const Op& op, Assumptions& facts) {
  if (op.operand(1)->element() == Scalar::I64) facts.require_range(op.operand(1), 0, INT32_MAX);
}

/// Gathers from the same rows that lie within a few bytes. The first comes first in the program.
class Neighbours {
 public:
  explicit Neighbours(const PixelGather& first)
      : members_{first}, size_(first.load->result()->element().bytes()), pixel_(first.channels * size_) {}

  bool add(const PixelGather& gather) {
    if (!share_rows(members_.front(), gather) || gather.load->result()->element().bytes() != size_) return false;
    const PixelGather first = members_.front();
    for (const Column& own : members_.size() == 1 ? llvm::ArrayRef(first.spellings) : llvm::ArrayRef(first.column)) {
      for (const Column& other : gather.spellings) {
        if (!own.differs_in_step_from(other)) continue;
        members_.front().column = own;
        members_.emplace_back(gather).column = other;
        if (span() <= kMostGatheredBytes) return true;
        members_.pop_back();
        members_.front().column = first.column;
      }
    }
    return false;
  }

  void read_words(Assumptions& facts) {
    const PixelGather& first = members_.front();
    int64_t elements = 0;
    for (const PixelGather& member : members_) elements += member.channel_count;
    if (span() > kMostGatheredBytes || elements <= word_count() || !require_whole_words(facts)) return;
    bool tests_columns = false;
    for (const PixelGather& member : members_)
      tests_columns |= !llvm::all_of(member.column_tests, [&](Value* test) { return require_true(test, facts); });
    // Clamped columns lie apart by what is only known at run time, which a second clamp would spoil.
    if (tests_columns && first.column.high) return;

    Builder builder(first.load);
    Value* column = column_at(least_step(), builder);
    if (tests_columns) column = near_row(column, builder);
    column = builder.convert(column, Scalar::I32);
    Value* start = builder.math(Math::Mul, column, pixel_);
    start->name = "first_byte";
    const Values bytes = realigned(load_words(start, tests_columns, builder, facts), start, builder);
    for (const PixelGather& member : members_) {
      Builder beside(member.load);
      Value* tile = elements_of(member, bytes, column, beside);
      tile->name = member.load->result()->name;
      member.load->result()->replace_uses_with(tile);
    }
  }

 private:
  int64_t least_step() const {
    return llvm::min_element(members_, [](const auto& a, const auto& b) { return a.column.step < b.column.step; })
        ->column.step;
  }

  /// The bytes from the start of the first pixel to the end of a member's channels.
  int64_t end_of(const PixelGather& member) const {
    return (member.column.step - least_step()) * pixel_ + (member.first_channel + member.channel_count) * size_;
  }

  const PixelGather& last() const {
    return *llvm::max_element(members_, [&](const auto& a, const auto& b) { return end_of(a) < end_of(b); });
  }

  int64_t span() const { return end_of(last()); }
  int64_t word_count() const { return (span() + 2 * kBytesOfWord - std::gcd(pixel_, kBytesOfWord) - 1) / kBytesOfWord; }

  static Value* stride_of(const Value* row) {
    return row->op()->operand(row->op()->operand(0)->type.is_scalar() ? 0 : 1);
  }

  Value* row_length(Builder& builder) const {
    return builder.math(Math::Add, builder.convert(members_.front().length, Scalar::I64), members_.front().extra);
  }

  bool require_whole_words(Assumptions& facts) const {
    const PixelGather& first = members_.front();
    // Pixels that are whole words are vectors already.
    if (pixel_ % kBytesOfWord == 0 && members_.size() == 1) return false;
    Builder builder(first.load);
    // Sums are taken apart by the analysis, and a maximum is not.
    Value* length = first.extra ? builder.math(Math::Max, row_length(builder), 0) : first.length;
    llvm::SmallVector<Multiple> needs{{first.base, kBytesOfWord},
                                      {length, kBytesOfWord / std::gcd(pixel_, kBytesOfWord)}};
    for (const Value* row : first.rows) needs.push_back({stride_of(row), kBytesOfWord / size_});
    const auto has_its_channels = [&](const PixelGather& member) {
      if (member.last_channel && !facts.require_range(member.last_channel, first.channels - 1, INT64_MAX)) return false;
      return llvm::all_of(member.channel_lengths,
                          [&](Value* count) { return facts.require_range(count, first.channels, first.channels); });
    };
    if (!facts.can_assume(needs) || !facts.require_range(first.length, 0, kLongestGatheredRow) ||
        (first.column.high && !facts.require_range(first.column.high, 0, kLongestGatheredRow)) ||
        !llvm::all_of(members_, has_its_channels))
      return false;
    facts.assume(needs, *first.load);
    return true;
  }

  Value* column_at(int64_t step, Builder& builder) const {
    const Column& column = members_.front().column;
    if (!column.high)
      return step == 0 ? column.anchor : builder.math(Math::Add, builder.convert(column.anchor, Scalar::I64), step);
    // Clamped before the step, an int cannot overflow.
    const Element type = column.anchor->element() == Scalar::I32 ? Scalar::I32 : Scalar::I64;
    Value* position = builder.convert(column.anchor, type);
    if (column.is_raised) position = builder.math(Math::Max, position, -step);
    position = builder.math(Math::Min, {position, builder.math(Math::Sub, builder.convert(column.high, type), step)});
    return builder.math(Math::Add, position, step);
  }

  /// Columns far outside the row give zeros as those near it do, whose bytes can be counted in 32 bits.
  Value* near_row(Value* column, Builder& builder) const {
    const Column& own = members_.front().column;
    const bool is_int = own.anchor->element() == Scalar::I32;
    const int64_t step = is_int ? least_step() : 0;
    Value* position = is_int ? own.anchor : builder.convert(column, Scalar::I64);
    Value* end = builder.math(Math::Sub, builder.convert(row_length(builder), position->element()), step);
    position = builder.math(Math::Min, {builder.math(Math::Max, position, -kMostGatheredBytes - step), end});
    return builder.math(Math::Add, position, step);
  }

  /// With a stride of 32 bits, a row's address is one instruction, and a word's another.
  Value* row_pointers(Builder& builder, Assumptions& facts) const {
    Value* pointers = members_.front().base;
    for (const Value* row : members_.front().rows) {
      Value* stride = stride_of(row);
      Value* position = row->op()->operand(row->op()->operand(0) == stride ? 1 : 0);
      if (!constant_of(stride) && row == members_.front().rows.back() &&
          facts.require_range(stride, INT32_MIN, INT32_MAX)) {
        stride = builder.convert(stride, Scalar::I32);
        if (stride->name.empty()) stride->name = array_name(*members_.front().load) + "_pitch";
      }
      stride = builder.convert(stride, Scalar::I64);
      // The next row is a step from this one, for which nvcc would multiply in 64 bits.
      const Column own = without_steps(position, facts);
      if (const Op* clamp = defined_by(own.anchor, Math::Min)) require_short_bound(*clamp, facts);
      pointers = builder.math(Math::Offset,
                              {pointers, builder.math(Math::Mul, {builder.convert(own.anchor, Scalar::I64), stride})});
      pointers = builder.math(Math::Offset, {pointers, builder.math(Math::Mul, stride, own.step)});
    }
    return pointers;
  }

  /// No word is read that holds none of the elements.
  Values load_words(Value* start, bool tests_columns, Builder& builder, Assumptions& facts) const {
    const PixelGather& first = members_.front();
    Value* mask = nullptr;
    for (Value* test : first.other_tests) {
      if (const Op* comparison = defined_by(test, Math::Less)) require_short_bound(*comparison, facts);
      if (!require_true(test, facts)) mask = conjunction(builder, mask, test);
    }
    Value* word = builder.math(Math::ShiftRight, start, 2);
    word->name = "first_word";
    Value* base = builder.convert(row_pointers(builder, facts), Element(Scalar::U32).pointer(true));
    const bool may_coincide = first.column.high && last().column.step > least_step();
    Value* last_start =
        may_coincide
            ? builder.math(Math::Mul, builder.convert(column_at(last().column.step, builder), Scalar::I32), pixel_)
            : start;
    const int64_t reach = may_coincide ? (last().first_channel + last().channel_count) * size_ : span();
    Values words;
    for (int64_t index = 0; index < word_count(); ++index) {
      Value *own = builder.math(Math::Add, word, index), *is_read = mask;
      if (index * kBytesOfWord >= (may_coincide ? 1 : span())) {
        Value* last_word = builder.math(Math::ShiftRight, builder.math(Math::Add, last_start, farthest(reach) - 1), 2);
        is_read = conjunction(builder, is_read, builder.math(Math::LessEqual, {own, last_word}));
      }
      if (tests_columns) {
        Value* count = builder.math(Math::ShiftRight, builder.math(Math::Mul, row_length(builder), pixel_), 2);
        Value* is_inside =
            builder.math(Math::Less, {builder.convert(own, Scalar::U32), builder.convert(count, Scalar::U32)});
        is_read = conjunction(builder, is_read, is_inside);
      }
      const Access access{.base = base, .offsets = builder.convert(own, Scalar::I64), .mask = is_read};
      Shape shape = *broadcast_shape(base->shape(), own->shape());
      if (is_read) shape = *broadcast_shape(shape, is_read->shape());
      words.push_back(builder.access(OpKind::Load, access, {.shape = shape})->result());
      words.back()->name = cat(array_name(*first.load), "_word_", index);
    }
    return words;
  }

  /// Where columns coincide, another member's channels may end later than the last one's.
  int64_t farthest(int64_t reach) const {
    for (const PixelGather& member : members_)
      reach = std::max(reach, (member.first_channel + member.channel_count) * size_);
    return reach;
  }

  /// The bytes from `start` on, in one word or two.
  Values realigned(llvm::ArrayRef<Value*> words, Value* start, Builder& builder) const {
    Value* shift = builder.math(Math::Mul, builder.math(Math::And, start, kBytesOfWord - 1), 8);
    shift = builder.convert(shift, Scalar::U32);
    Values bytes;
    for (size_t index = 0; std::ssize(bytes) * kBytesOfWord < span(); ++index) {
      bytes.push_back(index + 1 < words.size()
                          ? builder.math(Math::FunnelShift, {words[index], words[index + 1], shift})
                          : builder.math(Math::ShiftRight, {words[index], shift}));
      bytes.back()->name = array_name(*members_.front().load) + (index == 0 ? "_bytes" : "_next_bytes");
    }
    return bytes;
  }

  Value* elements_of(const PixelGather& member, llvm::ArrayRef<Value*> bytes, Value* first_column,
                     Builder& builder) const {
    const Type& type = member.load->result()->type;
    const auto number = [&](int64_t value) { return builder.integer(Scalar::U32, value); };
    Value *low = bytes.front(), *high = bytes.back();
    int64_t first = end_of(member) - member.channel_count * size_;
    if (member.column.high && member.column.step > least_step()) {
      // Its channels fit one word, wherever the clamp has put them.
      Value* column = builder.convert(column_at(member.column.step, builder), Scalar::I32);
      Value* distance = builder.convert(builder.math(Math::Sub, {column, first_column}), Scalar::U32);
      Value* bits =
          builder.math(Math::Add, builder.math(Math::Mul, distance, 8 * pixel_), 8 * member.first_channel * size_);
      if (first >= kBytesOfWord) {
        low = builder.select(builder.math(Math::Less, bits, 32), low, high);
        bits = builder.math(Math::And, bits, 31);
      }
      low = high = builder.math(Math::FunnelShift, {low, high, bits});
      first = 0;
    }
    Value* channel =
        member.axis < 0 ? number(0) : builder.convert(builder.coordinate(type.shape, member.axis), Scalar::U32);
    Value* byte = builder.math(Math::Add, builder.math(Math::Mul, channel, size_), first);
    Value* word = builder.select(builder.math(Math::Less, byte, kBytesOfWord), low, high);
    byte = builder.math(Math::And, byte, kBytesOfWord - 1);
    Value* element = size_ == 1 ? builder.math(Math::ByteOf, {word, byte})
                                : builder.math(Math::ShiftRight, {word, builder.math(Math::Mul, byte, 8)});
    return builder.broadcast(builder.convert(element, type.element), type.shape);
  }

  llvm::SmallVector<PixelGather, 2> members_;
  /// In bytes.
  int64_t size_, pixel_;
};

void gather_words_in(const Kernel& kernel, const Block& block, Assumptions& facts, bool& has_found) {
  // Each gather is tried against this many before it, which keeps the time linear.
  constexpr size_t kMostOpen = 32;
  std::vector<Neighbours> open;
  const auto close = [&] {
    for (Neighbours& neighbours : open) neighbours.read_words(facts);
    open.clear();
  };
  for (Op* op : block.ops()) {
    if ((has_effect(*op) && !op->is(OpKind::Check)) || !op->regions().empty() || open.size() > kMostOpen) close();
    for (const auto& region : op->regions()) gather_words_in(kernel, *region, facts, has_found);
    const auto gather = op->is(OpKind::Load) ? as_pixel_gather(*op, facts) : std::nullopt;
    if (!gather || may_be_shared(kernel, gather->base) || is_array_written(kernel, *op)) continue;
    has_found = true;
    if (llvm::none_of(open, [&](Neighbours& neighbours) { return neighbours.add(*gather); }))
      open.emplace_back(*gather);
  }
  close();
}

}  // namespace

void gather_words(Kernel& kernel, const Plan& plan) {
  // The variant for unaligned rows may get other layouts, in which floats would be summed in another order.
  bool sums_floats = false;
  walk(kernel.body, [&](Op& op) {
    const bool combines = op.is(OpKind::Reduce) || op.is(OpKind::Scan) || op.is(OpKind::Mma);
    sums_floats |=
        combines && llvm::any_of(op.results(), [](const Value* sum) { return sum->element().is_floating(); });
  });
  if (sums_floats) return;
  Assumptions facts(kernel, plan);
  bool has_found = false;
  gather_words_in(kernel, kernel.body, facts, has_found);
  if (has_found) simplify(kernel, plan);
}

}  // namespace tile2cu::transforms

// `printf`. A tile prints each element by its conversion, in nested brackets.
#include "frontend/lower/interpreter.h"

namespace tile2cu::frontend {
namespace {

/// Gathers text and values into as few calls as it can, since the output of other blocks may come between two.
class Printer {
 public:
  explicit Printer(ir::Builder& builder) : builder_(builder) {}

  void add_text(llvm::StringRef text) { format_ += text; }

  /// `values` are the widths and precisions that the conversion asks for, and last a scalar or a tile.
  void add(llvm::StringRef conversion, const ir::Values& values) {
    const ir::Shape& shape = values.back()->shape();
    const int64_t needed = ir::product(shape) * std::ssize(values);
    if (std::ssize(values_) + needed > kMostArguments) flush();
    ir::Values position;
    add_part(conversion, values, position, needed > kMostArguments);
  }

  void flush() {
    if (!format_.empty()) builder_.create(ir::OpKind::Print, values_, {}, ir::Text{format_});
    format_.clear();
    values_.clear();
  }

 private:
  /// Of CUDA's `printf`.
  static constexpr int64_t kMostArguments = 32;

  /// The part of the tile that has `position` on its first axes.
  void add_part(llvm::StringRef conversion, const ir::Values& values, ir::Values& position, bool in_loops) {
    const ir::Shape& shape = values.back()->shape();
    if (position.size() == shape.size()) return add_element(conversion, values, position);
    const int64_t length = shape[position.size()];
    const auto integer = [&](int64_t value) { return builder_.integer(ir::Scalar::I32, value); };
    const auto add_at = [&](Printer& printer, ir::Value* index) {
      position.push_back(index);
      printer.add_part(conversion, values, position, in_loops);
      position.pop_back();
    };
    add_text("[");
    if (in_loops && length > 1) {
      flush();
      const ir::Op* loop = builder_.counted_loop(integer(0), integer(length), integer(1));
      ir::Builder inside(loop->region(), builder_.location);
      ir::Value* index = loop->region().argument(0);
      const ir::Op* later = inside.branch(inside.math(ir::Math::Greater, index, 0));
      ir::Builder(later->region(0), inside.location).create(ir::OpKind::Print, {}, {}, ir::Text{", "});
      for (const auto& region : later->regions()) ir::Builder(*region, inside.location).yield();
      Printer printer(inside);
      add_at(printer, index);
      printer.flush();
      inside.yield();
    } else {
      for (int64_t i = 0; i < length; ++i) {
        add_text(i > 0 ? ", " : "");
        add_at(*this, integer(i));
      }
    }
    add_text("]");
  }

  void add_element(llvm::StringRef conversion, ir::Values values, const ir::Values& position) {
    const ir::Shape ones(position.size(), 1);
    values.back() = builder_.reshape(builder_.window(values.back(), ones, position, ones), {});
    // The output's 64-bit integers are `long`, and compilers check formats.
    const auto [before, after] = conversion.split("ll");
    add_text(after.empty() ? conversion.str() : cat(before, "l", after));
    for (ir::Value* value : values) {
      const ir::Element type = value->element();
      const ir::Element promoted = type.is_floating() ? ir::Scalar::F64 : type.bytes() < 4 ? ir::Scalar::I32 : type;
      values_.push_back(builder_.convert(value, promoted));
    }
  }

  ir::Builder& builder_;
  std::string format_;
  ir::Values values_;
};

/// The format that prints what the conversion `%...s` makes of `text`.
std::string format_string(llvm::StringRef conversion, llvm::StringRef text) {
  const auto [padding, precision] = conversion.drop_front().drop_back().split('.');
  int width = 0;
  size_t limit = llvm::StringRef::npos;
  if ((!padding.empty() && padding.getAsInteger(10, width)) ||
      (conversion.contains('.') && precision.getAsInteger(10, limit))) {
    refuse("in tile code '%s' takes only a constant width and precision");
  }
  std::string padded = text.take_front(limit).str(), format;
  padded.insert(width < 0 ? padded.size() : 0, std::max<int64_t>(std::abs(width) - std::ssize(padded), 0), ' ');
  for (const char character : padded) format.append(character == '%' ? 2 : 1, character);
  return format;
}

}  // namespace

std::string Interpreter::read_string(const Expr* expression) {
  const Datum pointer = expression->getType()->isPointerType() ? evaluate(expression) : Datum();
  std::string text;
  while (!pointer.is_unset() && !(pointer.is_local() && pointer.value)) {
    const auto code = ir::integer_of(load(element(pointer, context_.CharTy, std::ssize(text)), context_.CharTy).value);
    if (!code) break;
    if (*code == 0) return text;
    text += static_cast<char>(*code);
  }
  refuse("in tile code the format of 'printf' and its '%s' arguments must be string literals");
}

Datum Interpreter::call_printf(const clang::CallExpr& expression) {
  Operands arguments(expression.getArgs(), expression.getNumArgs());
  const std::string written = read_string(arguments.consume_front());
  const auto next_argument = [&] {
    if (arguments.empty()) refuse("the format of 'printf' asks for more arguments than it is given");
    return arguments.consume_front();
  };
  const auto next_value = [&](bool may_be_tile) {
    const Expr* argument = next_argument();
    const QualType type = argument->getType();
    if (!type->isScalarType() && !(may_be_tile && is_tile(type)))
      refuse("'printf' takes built-in scalars and tiles of them, not ", types_.spell(type), "; cast the value first");
    return value(argument);
  };

  // An argument may print, too, so all are evaluated first.
  std::vector<std::pair<std::string, ir::Values>> pieces;
  for (llvm::StringRef rest = written; !rest.empty();) {
    const size_t length = rest.front() == '%' ? rest.find_first_not_of("-+ #0123456789.*hlLjzt", 1) : 0;
    if (length == llvm::StringRef::npos) refuse("the format of 'printf' ends in the middle of a conversion");
    const llvm::StringRef piece = rest.take_front(length + 1);
    rest = rest.drop_front(piece.size());
    auto& [text, values] = pieces.emplace_back(piece.str(), ir::Values());
    if (length == 0 || piece.back() == '%') continue;
    if (piece.back() == 's') {
      text = format_string(piece, read_string(next_argument()));
      continue;
    }
    for (size_t i = piece.count('*') + 1; i > 0; --i) values.push_back(next_value(i == 1));
  }
  for (const Expr* unused : arguments) evaluate(unused);

  Printer printer(builder_);
  for (const auto& [text, values] : pieces) values.empty() ? printer.add_text(text) : printer.add(text, values);
  printer.flush();
  return builder_.integer(ir::Scalar::I32, expression.getNumArgs() - 1);
}

}  // namespace tile2cu::frontend

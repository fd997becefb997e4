#include "frontend/lower/images.h"

#include <clang/AST/RecordLayout.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/StringExtras.h>

#include <bit>
#include <charconv>
#include <climits>
#include <cmath>

namespace tile2cu::frontend {
namespace {

void write_bits(Bytes& bytes, uint64_t first_bit, const llvm::APInt& bits) {
  for (unsigned i = 0; i < bits.getBitWidth(); ++i) {
    bytes[(first_bit + i) / CHAR_BIT] |= static_cast<uint8_t>(bits[i] << (first_bit + i) % CHAR_BIT);
  }
}

uint64_t read_bits(llvm::ArrayRef<uint8_t> bytes, ir::Element type) {
  uint64_t bits = 0;
  for (const uint8_t byte : llvm::reverse(bytes.take_front(type.bytes()))) bits = bits << CHAR_BIT | byte;
  return bits;
}

double real_of(uint64_t bits, ir::Element type) {
  return type == ir::Scalar::F32 ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : std::bit_cast<double>(bits);
}

bool is_float_or_double(ir::Element type) { return type == ir::Scalar::F32 || type == ir::Scalar::F64; }

bool write_value(Bytes& bytes, uint64_t first_bit, const clang::APValue& value, clang::QualType type,
                 const clang::ASTContext& context) {
  if (!value.hasValue()) return true;
  if (value.isInt() || value.isFloat()) {
    write_bits(bytes, first_bit, value.isInt() ? llvm::APInt(value.getInt()) : value.getFloat().bitcastToAPInt());
    return true;
  }
  if (value.isLValue()) return value.isNullPointer();
  if (value.isArray()) {
    const clang::QualType each = context.getAsArrayType(type)->getElementType();
    return llvm::all_of(llvm::seq(value.getArraySize()), [&](unsigned i) {
      return write_value(bytes, first_bit + i * context.getTypeSize(each),
                         i < value.getArrayInitializedElts() ? value.getArrayInitializedElt(i) : value.getArrayFiller(),
                         each, context);
    });
  }
  const auto write_field = [&](const clang::FieldDecl& field, const clang::APValue& content) {
    const uint64_t start = first_bit + context.getFieldOffset(&field);
    if (!field.isBitField() || !content.isInt()) return write_value(bytes, start, content, field.getType(), context);
    write_bits(bytes, start, content.getInt().extOrTrunc(field.getBitWidthValue()));
    return true;
  };
  if (value.isUnion()) return !value.getUnionField() || write_field(*value.getUnionField(), value.getUnionValue());
  if (!value.isStruct()) return false;
  const clang::CXXRecordDecl& record = *type->getAsCXXRecordDecl();
  for (const auto [index, base] : llvm::enumerate(record.bases())) {
    const auto offset = context.getASTRecordLayout(&record).getBaseClassOffset(base.getType()->getAsCXXRecordDecl());
    if (!write_value(bytes, first_bit + context.toBits(offset), value.getStructBase(index), base.getType(), context))
      return false;
  }
  return llvm::all_of(record.fields(), [&](const clang::FieldDecl* field) {
    return write_field(*field, value.getStructField(field->getFieldIndex()));
  });
}

/// The number that an object is made of, through arrays and classes like `std::array`; else a word that fits it.
ir::Element unit_of(clang::QualType type, const Types& types) {
  clang::QualType inner(type->getBaseElementTypeUnsafe(), 0);
  const clang::RecordDecl* record = inner->getAsRecordDecl();
  if (record && llvm::hasSingleElement(record->fields()) && !record->field_begin()->isBitField() &&
      types.bytes(record->field_begin()->getType()) == types.bytes(inner)) {
    return unit_of(record->field_begin()->getType(), types);
  }
  const ir::Element number = types.pointer_to(inner).pointee();
  if (!record) return number.is_pointer() ? ir::Scalar::U64 : number.is_bool() ? ir::Scalar::U8 : number;
  return types.bytes(inner) % 4 == 0 ? ir::Scalar::U32 : ir::Scalar::U8;
}

std::string spell_number(uint64_t bits, ir::Element type) {
  if (!type.is_floating()) {
    const int64_t number = ir::wrap(static_cast<int64_t>(bits), type);
    if (type.is_signed_integer()) return number == INT64_MIN ? "INT64_MIN" : std::to_string(number);
    return bits <= UINT16_MAX ? std::to_string(bits) : "0x" + llvm::utohexstr(bits);
  }
  std::array<char, 32> digits{};
  const double real = real_of(bits, type);
  const bool is_float = type == ir::Scalar::F32;
  const auto written = is_float ? std::to_chars(digits.begin(), digits.end(), static_cast<float>(real))
                                : std::to_chars(digits.begin(), digits.end(), real);
  const llvm::StringRef text(digits.data(), written.ptr - digits.data());
  return cat(text, text.contains('.') || text.contains('e') ? "" : ".0", is_float ? "f" : "");
}

}  // namespace

std::optional<Bytes> image_of(const clang::APValue& value, clang::QualType type, const clang::ASTContext& context) {
  Bytes bytes(context.getTypeSizeInChars(type).getQuantity());
  return write_value(bytes, 0, value, type, context) ? std::optional(std::move(bytes)) : std::nullopt;
}

void write_number(Bytes& bytes, int64_t offset, ir::Element type, ir::Constant number) {
  const uint64_t bits = type == ir::Scalar::F32   ? std::bit_cast<uint32_t>(static_cast<float>(number.real))
                        : type == ir::Scalar::F64 ? std::bit_cast<uint64_t>(number.real)
                                                  : static_cast<uint64_t>(number.integer);
  write_bits(bytes, offset * CHAR_BIT, llvm::APInt(64, bits).trunc(type.bytes() * CHAR_BIT));
}

ir::Value* read_number(ir::Builder& builder, llvm::ArrayRef<uint8_t> bytes, ir::Element type) {
  const uint64_t bits = read_bits(bytes, type);
  if (is_float_or_double(type) && !std::isnan(real_of(bits, type))) return builder.real(type, real_of(bits, type));
  return reinterpret(builder, builder.integer(unsigned_like(type), static_cast<int64_t>(bits)), {type}).value;
}

std::string define_variable(llvm::StringRef name, clang::QualType type, llvm::ArrayRef<uint8_t> bytes, bool is_const,
                            const Types& types) {
  constexpr size_t kColumns = 120;
  ir::Element unit = unit_of(type, types);
  std::vector<uint64_t> numbers;
  for (; !bytes.empty(); bytes = bytes.drop_front(unit.bytes())) numbers.push_back(read_bits(bytes, unit));
  while (!numbers.empty() && numbers.back() == 0) numbers.pop_back();
  const auto has_literal = [&](uint64_t bits) { return std::isfinite(real_of(bits, unit)); };
  if (unit.is_floating() && !(is_float_or_double(unit) && llvm::all_of(numbers, has_literal)))
    unit = unsigned_like(unit);

  const int64_t count = std::max<int64_t>(types.bytes(type) / unit.bytes(), 1), alignment = types.alignment(type);
  std::string text = cat(alignment > unit.bytes() ? cat("alignas(", alignment, ") ") : "", "__device__ ",
                         is_const ? "const " : "", cpp_type(unit), " ", name);
  if (count == 1) return cat(text, " = ", spell_number(numbers.empty() ? 0 : numbers.front(), unit), ";\n");
  text += cat("[", count, "] = {");
  size_t column = text.size();
  for (const auto [index, bits] : llvm::enumerate(numbers)) {
    const std::string item = spell_number(bits, unit) + (index + 1 < numbers.size() ? "," : "");
    const bool fits = column + item.size() + std::size("};") <= kColumns;
    const std::string piece = (!fits ? "\n    " : index > 0 ? " " : "") + item;
    column = fits ? column + piece.size() : piece.size() - 1;
    text += piece;
  }
  return text + "};\n";
}

}  // namespace tile2cu::frontend

#include "ir/type.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "ir/base/text.h"

namespace tile2cu::ir {
namespace {

struct ScalarFacts {
  const char* name;
  int bits;
};

ScalarFacts facts(Scalar scalar) {
  static constexpr auto kFacts = std::to_array<ScalarFacts>(
      {{"void", 8}, {"bool", 1}, {"i8", 8},    {"u8", 8},    {"i16", 16}, {"u16", 16},  {"i32", 32},
       {"u32", 32}, {"i64", 64}, {"u64", 64},  {"e2m1", 8},  {"e8m0", 8}, {"ue5m3", 8}, {"e4m3", 8},
       {"e5m2", 8}, {"f16", 16}, {"bf16", 16}, {"tf32", 32}, {"f32", 32}, {"f64", 64},  {"token", 8}});
  return kFacts.at(static_cast<size_t>(scalar));
}

}  // namespace

bool Element::is_signed_integer() const {
  return *this == Scalar::I8 || *this == Scalar::I16 || *this == Scalar::I32 || *this == Scalar::I64;
}

int Element::bits() const { return is_pointer() ? 64 : facts(scalar).bits; }

Element Element::pointer(bool to_const) const {
  Element result = *this;
  if (!is_pointer()) result.is_const = to_const;
  ++result.indirections;
  return result;
}

Element Element::pointee() const {
  Element result = *this;
  if (--result.indirections == 0) result.is_const = false;
  return result;
}

int64_t Type::size() const { return product(shape); }

llvm::StringRef Type::length_name(int axis) const {
  const bool holds = names && names->size() == shape.size() && (*names)[axis].length == shape[axis];
  return holds ? llvm::StringRef((*names)[axis].name) : "";
}

void Type::name_length(int axis, llvm::StringRef name) {
  if (name.empty()) return;
  std::vector<NamedLength> all;
  for (int each = 0; each < rank(); ++each)
    all.push_back({(each == axis ? name : length_name(each)).str(), shape[each]});
  names = std::make_shared<const std::vector<NamedLength>>(std::move(all));
}

int64_t product(llvm::ArrayRef<int64_t> numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), int64_t{1}, std::multiplies<>());
}

std::optional<Shape> broadcast_shape(llvm::ArrayRef<int64_t> a, llvm::ArrayRef<int64_t> b) {
  if (a.size() < b.size()) std::swap(a, b);
  Shape result(a);
  for (size_t i = 0; i < b.size(); ++i) {
    int64_t& length = result[a.size() - b.size() + i];
    if (length != b[i] && length != 1 && b[i] != 1) return std::nullopt;
    length = std::max(length, b[i]);
  }
  return result;
}

std::optional<llvm::SmallVector<int, 4>> match_axes(llvm::ArrayRef<int64_t> from, llvm::ArrayRef<int64_t> to) {
  if (product(from) != product(to)) return std::nullopt;
  llvm::SmallVector<int, 4> axes;
  int next = 0;
  for (const int64_t length : from) {
    if (length == 1) {
      axes.push_back(-1);
      continue;
    }
    while (to[next] == 1) ++next;
    if (to[next] != length) return std::nullopt;
    axes.push_back(next++);
  }
  return axes;
}

std::string to_string(Element element) {
  return cat(element.is_const ? "const " : "", facts(element.scalar).name, std::string(element.indirections, '*'));
}

std::string to_string(const Type& type) {
  return type.is_scalar() ? to_string(type.element) : cat(to_string(type.element), "[", join(type.shape, "x"), "]");
}

}  // namespace tile2cu::ir

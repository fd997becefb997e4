// CUDA's functions on numbers that have no operation in the IR: most of libm, the packed intrinsics, and those on
// `__half2` and its kin. The output calls the very function, through a `Map` of scalars for each number that it gives.
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Support/Path.h>

#include "frontend/lower/interpreter.h"
#include "frontend/lower/scalar_functions.h"
#include "frontend/spelling.h"

namespace tile2cu::frontend {
namespace {

bool contains_any(llvm::StringRef text, std::initializer_list<llvm::StringRef> words) {
  return llvm::any_of(words, [&](llvm::StringRef word) { return text.contains(word); });
}

bool is_cuda_arithmetic(const clang::FunctionDecl& function) {
  if (!function.getIdentifier() || is_user_code(function) || !function.hasAttr<clang::CUDADeviceAttr>() ||
      !function.hasBody() || function.isConstexpr() || function.isTemplateInstantiation() || function.param_empty() ||
      !function.getDeclContext()->getRedeclContext()->isTranslationUnit()) {
    return false;
  }
  const llvm::StringRef name = function.getName();
  if (contains_any(name, {"sync", "shfl", "ballot"}) || name == "__all" || name == "__any") return false;
  const clang::SourceManager& sources = function.getASTContext().getSourceManager();
  const auto file = llvm::sys::path::filename(sources.getFilename(sources.getExpansionLoc(function.getLocation())));
  return file.starts_with("cuda_fp") || file.starts_with("cuda_bf") ||
         contains_any(file, {"cuda_math", "cuda_cmath", "math_functions", "device_functions", "_intrinsics"});
}

/// The function that the output calls, which for `__builtin_cbrtf` is `cbrtf`; null if there is none.
const clang::FunctionDecl* cuda_function(const clang::FunctionDecl& function) {
  llvm::StringRef name = function.getIdentifier() ? function.getName() : "";
  if (!name.consume_front("__builtin_")) return is_cuda_arithmetic(function) ? &function : nullptr;
  clang::ASTContext& context = function.getASTContext();
  const auto plain = context.Idents.find(name);
  if (plain == context.Idents.end()) return nullptr;
  for (const clang::NamedDecl* named : context.getTranslationUnitDecl()->lookup(plain->second)) {
    const auto* twin = llvm::dyn_cast<clang::FunctionDecl>(named);
    if (twin && is_cuda_arithmetic(*twin) &&
        context.hasSameFunctionTypeIgnoringExceptionSpec(twin->getType(), function.getType())) {
      return twin;
    }
  }
  return nullptr;
}

/// Whether its pointers are for further results.
bool has_outputs(llvm::StringRef name) {
  name.consume_front("__");
  if (name != "modf") name.consume_back("f");
  return llvm::is_contained({"frexp", "modf", "remquo", "sincos", "sincospi"}, name);
}

bool is_made_of_numbers(clang::QualType type) {
  if (type->isReferenceType()) {
    type = type.getNonReferenceType();
    if (!type.isConstQualified()) return false;
  }
  if (type->isArithmeticType() || type->isEnumeralType()) return true;
  const clang::RecordDecl* record = type->getAsRecordDecl();
  return record && llvm::all_of(record->fields(),
                                [](const clang::FieldDecl* field) { return is_made_of_numbers(field->getType()); });
}

/// For a function that only moves and converts the halves of pairs: which of its arguments' numbers each result is.
llvm::SmallVector<int, 2> lanes_taken(llvm::StringRef name) {
  return llvm::StringSwitch<llvm::SmallVector<int, 2>>(name)
      .StartsWith("__lowhigh2", {1, 0})
      .StartsWith("__lows2", {0, 2})
      .StartsWith("__highs2", {1, 3})
      .StartsWith("__low2", {0, 0})
      .StartsWith("__high2", {1, 1})
      .Cases({"__float2half2_rn", "__float2bfloat162_rn", "__half2half2", "__bfloat162bfloat162"}, {0, 0})
      .Cases({"__floats2half2_rn", "__floats2bfloat162_rn", "__float22half2_rn", "__float22bfloat162_rn"}, {0, 1})
      .Cases({"__half22float2", "__bfloat1622float2", "__halves2half2", "__halves2bfloat162"}, {0, 1})
      .Cases({"make_half2", "make_bfloat162"}, {0, 1})
      .Default({});
}

/// What a function on pairs, such as `__hadd2`, does to each half; empty if the IR has no such operation.
ScalarFunction function_of_lane(const clang::FunctionDecl& function) {
  const auto is_pair = [](const clang::ParmVarDecl* each) {
    return is_packed_pair(each->getType().getNonReferenceType());
  };
  std::string name = function.getName().str();
  if (!is_packed_pair(function.getReturnType()) || !llvm::all_of(function.parameters(), is_pair) ||
      !llvm::is_contained(name, '2')) {
    return {};
  }
  return find_scalar_function(name.erase(name.find('2'), 1), function.getNumParams());
}

}  // namespace

class Interpreter::LibraryCall {
 public:
  LibraryCall(Interpreter& interpreter, const clang::FunctionDecl& function) : in_(interpreter), function_(function) {}

  Datum run(const clang::CallExpr& call, const Datum* into) {
    const Pointers places = in_.evaluate_arguments({call.getArgs(), call.getNumArgs()});
    for (const auto [parameter, place] : llvm::zip_equal(function_.parameters(), places))
      add_argument(parameter->getType().getNonReferenceType().getUnqualifiedType(), place);
    const std::string called = cat("::", function_.getName(), "(", join(arguments_, ", "), ")");
    for (const Output& output : outputs_) {
      const ir::Element element = in_.types_.value_type(output.type).element;
      const std::string body = cat(declarations_, "  (void)", called, ";\n  return ", output.name, ";\n");
      in_.store(output.place, output.type, through_adapter("_" + output.name, element, body));
    }

    const QualType type = call.getType();
    if (type->isVoidType()) return {};
    const ObjectLayout& layout = in_.types_.layout(type);
    const auto lanes = lanes_taken(function_.getName());
    const ScalarFunction on_lane = function_of_lane(function_);
    const auto compute = [&](size_t index) {
      const CellType& cell = layout.cells[index];
      const ir::Element element = cell.type.element;
      if (!lanes.empty()) return in_.builder_.convert(operands_[lanes[index]], element);
      if (on_lane) {
        ir::Values halves;
        for (size_t i = index; i < operands_.size(); i += 2) halves.push_back(operands_[i]);
        return on_lane(in_.builder_, halves, element);
      }
      if (layout.is_value && is_direct_) return create({.callee = cat("::", function_.getName())}, element);
      const std::string part = layout.is_value ? called
                                               : cat("::tile2cu::runtime::field<", cpp_type(element), ">(", called,
                                                     ", ", cell.byte_offset, ")");
      return through_adapter(cell.suffix, element, cat(declarations_, "  return ", part, ";\n"));
    };
    return in_.produce(type, into, [&](const Datum& place) {
      for (int64_t i = 0; i < layout.size(); ++i) in_.store_cell(place, layout, i, compute(i));
    });
  }

 private:
  struct Output {
    std::string name;
    QualType type;
    Datum place;
  };

  void add_argument(QualType type, const Datum& place) {
    const std::string name = cat("operand", arguments_.size() + 1);
    const auto spelled = [&](QualType each) { return spell(each, in_.context_).value(); };
    if (type->isPointerType()) {
      outputs_.push_back({name, type->getPointeeType(), in_.load(place, type)});
      declarations_ += cat("  ", spelled(type->getPointeeType()), " ", name, ";\n");
      arguments_.push_back("&" + name);
      is_direct_ = false;
      return;
    }
    const ObjectLayout& layout = in_.types_.layout(type);
    std::vector<std::string> parts;
    std::string offsets;
    for (const auto [index, cell] : llvm::enumerate(layout.cells)) {
      operands_.push_back(value_of(in_.builder_, in_.load_cell(place, layout, static_cast<int64_t>(index)), cell.type));
      parameters_.push_back(cat(cpp_type(cell.type.element), " ", parts.emplace_back(name + cell.suffix)));
      offsets += cat(", ", cell.byte_offset);
    }
    is_direct_ &= layout.is_value && !type->isEnumeralType();
    if (layout.is_value) {
      arguments_.push_back(type->isEnumeralType() ? cat("static_cast<", spelled(type), ">(", name, ")") : name);
    } else {
      arguments_.push_back(cat("*::tile2cu::runtime::Rebuilt<", spelled(type), offsets, ">(", join(parts, ", "), ")"));
    }
  }

  ir::Value* through_adapter(llvm::StringRef suffix, ir::Element result, const std::string& body) {
    const std::string rest = cat("(", join(parameters_, ", "), ") {\n", body, "}\n");
    const std::string name = in_.generated_name(cat(function_.getName(), suffix.empty() ? "_call" : suffix), rest);
    return create({.callee = "::" + name,
                   .definition = cat("namespace {\n__device__ __forceinline__ ", cpp_type(result), " ", name, rest,
                                     "}  // namespace\n")},
                  result);
  }

  ir::Value* create(ir::Routine routine, ir::Element result) {
    routine.accesses_memory = false;
    return in_.builder_.create(ir::OpKind::Map, operands_, {ir::Type{result}}, std::move(routine))->result();
  }

  Interpreter& in_;
  const clang::FunctionDecl& function_;
  ir::Values operands_;
  /// Of the adapter, one for each operand; and what it passes on.
  std::vector<std::string> parameters_, arguments_;
  std::vector<Output> outputs_;
  std::string declarations_;
  /// The function takes the operands as they are.
  bool is_direct_ = true;
};

std::optional<Datum> Interpreter::call_library(const clang::CallExpr& expression, const clang::FunctionDecl& function,
                                               const Datum* into) {
  const clang::FunctionDecl* called = cuda_function(function);
  if (!called) return std::nullopt;
  const auto takes_numbers = [](const clang::ParmVarDecl* each) { return is_made_of_numbers(each->getType()); };
  const bool is_pure = llvm::all_of(called->parameters(), takes_numbers) && expression.isPRValue() &&
                       is_made_of_numbers(expression.getType());
  if (!is_pure && !has_outputs(called->getName())) return std::nullopt;
  return LibraryCall(*this, *called).run(expression, into);
}

}  // namespace tile2cu::frontend

#include "frontend/lower/lower.h"

#include <llvm/ADT/StringExtras.h>

#include "frontend/lower/channels.h"
#include "frontend/lower/interpreter.h"
#include "frontend/lower/refusal.h"
#include "frontend/lower/strides.h"
#include "frontend/lower/sum_ranges.h"
#include "frontend/lower/tidy.h"
#include "ir/analysis/scalars.h"
#include "ir/hints.h"

namespace tile2cu::frontend {
namespace {

constexpr size_t kMaxCallNotes = 10;

std::string display_name(const clang::FunctionDecl& function) {
  clang::PrintingPolicy policy = function.getASTContext().getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  std::string name;
  llvm::raw_string_ostream stream(name);
  function.getNameForDiagnostic(stream, policy, /*Qualified=*/true);
  return name;
}

/// A loop whose count is not constant is unrolled only if its pragma gives a number.
int64_t unrolled_copies(const ir::Op& op) {
  const std::optional<int> asked = ir::is_loop(op) ? op.as<ir::LoopHints>().unroll : std::nullopt;
  if (!asked) return 1;
  if (!op.is(ir::OpKind::For)) return std::max(*asked, 1);
  const auto first = ir::integer_of(op.operand(0)), end = ir::integer_of(op.operand(1)),
             step = ir::integer_of(op.operand(2));
  if (!first || !end || !step || *step == 0) return std::max(*asked, 1);
  const ir::Wide trips = (ir::Wide{*end} - *first - (*step > 0 ? 1 : -1)) / *step + 1;
  return static_cast<int64_t>(std::clamp<ir::Wide>(trips, 1, *asked ? *asked : INT32_MAX));
}

/// The pragmas go on to nvcc, which would take hours.
void check_unrolling(const ir::Block& block, int64_t outer_copies) {
  for (const ir::Op* op : block.ops()) {
    const int64_t copies = outer_copies * unrolled_copies(*op);
    if (copies > kMaxUnrolledCopies) {
      throw ir::InputError(op->location, cat("unrolling would exceed the limit of ", kMaxUnrolledCopies,
                                             " copies of this loop's body; give '#pragma unroll' a smaller count"));
    }
    for (const auto& region : op->regions()) check_unrolling(*region, copies);
  }
}

}  // namespace

Interpreter::Interpreter(clang::ASTContext& context, ir::Kernel& kernel, const LowerOptions& options)
    : context_(context),
      kernel_(kernel),
      options_(options),
      builder_(kernel.body, kernel.signature.location),
      true_(builder_.boolean(true)),
      false_(builder_.boolean(false)),
      types_(context),
      constants_(context, types_),
      locals_(builder_),
      lengths_(context, kernel.signature) {}

void Interpreter::run(const clang::FunctionDecl& kernel) {
  const llvm::SmallVector<const clang::Attr*> attributes(kernel.attrs());
  for (const auto& [key, hint] : read_hints(context_, attributes, kernel_.target().arch)) {
    if (!ir::find_hint(key)->on_kernel) continue;
    const auto where = std::make_shared<ir::Statement>(describe(context_, hint.where, cat(key, " = ", hint.value)));
    kernel_.signature.hints[key] = {hint.value, where};
  }
  read_cluster(kernel);
  const Pointers parameters = declare_parameters(kernel);
  here_ = kernel.getLocation();
  invoke(kernel, {}, parameters, nullptr);
  builder_.yield();
  finish_memory();
  restore_strides(kernel_.body);
  tidy(kernel_.body);
  try {
    resolve_channels(kernel_.body);
  } catch (const ir::InputError& error) {
    // As a refusal it names the instantiation, and lets the other kernels be checked.
    const auto place = [](const ir::Statement& statement) {
      return std::tie(statement.file, statement.line, statement.column);
    };
    for (const auto& [statement, description] : descriptions_) {
      if (place(description) == place(*error.location)) here_ = statement->getBeginLoc();
    }
    refuse(error.what());
  }
  check_unrolling(kernel_.body, 1);
  warn_of_narrow_sums(kernel_);
}

Interpreter::Pointers Interpreter::declare_parameters(const clang::FunctionDecl& kernel) {
  Pointers places;
  for (const clang::ParmVarDecl* parameter : kernel.parameters()) {
    here_ = parameter->getLocation();
    const QualType type = parameter->getType();
    const ObjectLayout& layout = types_.layout(type);
    if (!layout.is_value) refuse_if_strict("a kernel parameter of class type");
    if (layout.has_tile || layout.has_overlap || !types_.is_plain(type) ||
        llvm::any_of(layout.cells, std::mem_fn(&CellType::is_reference))) {
      refuse("a kernel parameter cannot have the type ", types_.spell(type),
             "; pass scalars, pointers and trivially copyable structs of them");
    }
    const Datum place = allocate(type);
    for (const auto [index, cell] : llvm::enumerate(layout.cells)) {
      if (cell.is_empty()) continue;
      const llvm::StringRef name = parameter->getIdentifier() ? parameter->getName() : "unnamed";
      locals_.write(place.offset + static_cast<Address>(index),
                    kernel_.body.add_argument(cell.type, cat(name, cell.suffix)));
      kernel_.signature.parameters.push_back(
          {static_cast<int>(places.size()), layout.is_value ? std::nullopt : std::optional(cell.byte_offset),
           cell.is_restrict || type.isRestrictQualified(),
           type.getCanonicalType().getUnqualifiedType().getAsString(context_.getPrintingPolicy())});
    }
    places.push_back(place);
  }
  return places;
}

void Interpreter::count_step() {
  // Nearly every step that emits anything emits one operation.
  if (!builder_.block().empty() && builder_.block().yield() != last_counted_) {
    last_counted_ = builder_.block().yield();
    ++operations_;
  }
  if (++expressions_ > kMaxExpressions || operations_ > kMaxOperations) {
    refuse("with its calls inlined, the kernel exceeds the limit of ",
           operations_ > kMaxOperations ? cat(kMaxOperations, " operations") : cat(kMaxExpressions, " expressions"),
           "; use loops in place of repeated calls");
  }
  if (depth_ > kMaxExpressionDepth) {
    refuse("expressions and statements exceed the limit of ", kMaxExpressionDepth, " levels of nesting");
  }
}

void Interpreter::refuse_if_strict(llvm::StringRef what) const {
  if (options_.strict && (calls_.empty() || calls_.back().is_user_code)) {
    refuse(what, " is an extension of CUDA Tile C++, which --strict rejects");
  }
}

void Interpreter::report(llvm::StringRef message) const {
  clang::DiagnosticsEngine& engine = context_.getDiagnostics();
  const unsigned error = engine.getCustomDiagID(clang::DiagnosticsEngine::Error, "%0");
  const unsigned note = engine.getCustomDiagID(clang::DiagnosticsEngine::Note, "%0");

  // The error belongs to the innermost code that the user wrote.
  size_t depth = calls_.size();
  while (depth > 1 && !calls_[depth - 1].is_user_code) --depth;
  engine.Report(depth == calls_.size() ? here_ : calls_[depth].site, error) << message;
  if (depth < calls_.size()) {
    engine.Report(here_, note) << cat("inside '", calls_.back().function->getNameAsString(), "', here");
  }
  for (size_t shown = 0; depth > 1; --depth) {
    const Call& inlined = calls_[depth - 1];
    if (calls_[depth - 2].is_user_code && (++shown < kMaxCallNotes || depth == 2)) {
      engine.Report(inlined.site, note) << cat("in the call to '", inlined.function->getNameAsString(), "' here");
    }
  }
}

std::unique_ptr<ir::Kernel> lower_kernel(clang::ASTContext& context, const clang::FunctionDecl& instance,
                                         const ir::Target& target, const LowerOptions& options) {
  const clang::FunctionDecl& function = instance.getDefinition() ? *instance.getDefinition() : instance;
  auto kernel = std::make_unique<ir::Kernel>();
  ir::Signature& signature = kernel->signature;
  signature.name = function.getNameAsString();
  // nvcc takes only ASCII in the name of a kernel.
  std::erase_if(signature.name, [](char character) { return !llvm::isASCII(character); });
  if (signature.name.empty()) signature.name = "tile";
  signature.display_name = display_name(function);
  signature.location = std::make_shared<ir::Statement>(describe(context, function.getLocation(), ""));
  signature.target = &target;

  auto interpreter = std::make_unique<Interpreter>(context, *kernel, options);
  try {
    interpreter->run(function);
  } catch (const Refusal& refusal) {
    if (const auto retry = interpreter->next_attempt(refusal)) {
      interpreter.reset();
      kernel.reset();
      return lower_kernel(context, instance, target, *retry);
    }
    interpreter->report(refusal.what());
    if (const clang::SourceLocation request = function.getPointOfInstantiation(); request.isValid()) {
      clang::DiagnosticsEngine& engine = context.getDiagnostics();
      engine.Report(request, engine.getCustomDiagID(clang::DiagnosticsEngine::Note, "in instantiation of '%0' here"))
          << signature.display_name;
    }
    return nullptr;
  }
  return kernel;
}

}  // namespace tile2cu::frontend

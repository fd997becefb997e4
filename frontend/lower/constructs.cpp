// Shared arrays, clusters, roles and channels.
#include <clang/AST/DeclTemplate.h>
#include <llvm/Support/SaveAndRestore.h>

#include "frontend/cluster_attribute.h"
#include "frontend/lower/interpreter.h"
#include "frontend/lower/refusal.h"

namespace tile2cu::frontend {
namespace {

using ir::OpKind;

constexpr int kMinCluster = 2, kMaxCluster = 8;

/// 0 if it is no integer.
int64_t constant_size(const clang::Expr& size, const clang::ASTContext& context) {
  const auto number = size.isValueDependent() ? std::nullopt : size.getIntegerConstantExpr(context);
  return number ? number->tryExtValue().value_or(0) : 0;
}

}  // namespace

void Interpreter::read_cluster(const clang::FunctionDecl& kernel) {
  const Expr* size = cluster_size(kernel);
  if (!size) return;
  here_ = size->getExprLoc();
  refuse_if_strict("'tile2cu::cluster'");
  const int64_t blocks = constant_size(*size, context_);
  if (blocks < kMinCluster || blocks > kMaxCluster) {
    refuse("a cluster has from ", kMinCluster, " to ", kMaxCluster, " blocks; give an integer in that range");
  }
  if (!kernel_.target().has_clusters) {
    refuse("clusters need sm_90 or later, and the target is ", kernel_.target().name, "; translate for sm_90a");
  }
  kernel_.signature.cluster = static_cast<int>(blocks);
}

void Interpreter::check_cluster_of_callee(const clang::FunctionDecl& function) const {
  const Expr* size = cluster_size(function);
  if (size && constant_size(*size, context_) != kernel_.signature.cluster) {
    refuse("'", function.getNameAsString(), "' runs in a cluster; give its caller the same [[tile2cu::cluster(N)]]");
  }
}

void Interpreter::require_cluster(llvm::StringRef what) const {
  if (kernel_.signature.cluster == 1) {
    refuse("'", what, "' needs a cluster; write [[tile2cu::cluster(N)]] before the kernel's '__tile_global__'");
  }
}

Datum Interpreter::call_construct(const clang::CallExpr& expression, const clang::FunctionDecl& function,
                                  llvm::StringRef name, const Datum* into) {
  if (name == "shared_array") return declare_shared_array(function);
  if (name == "channel") return declare_channel(function);
  if (name == "pop") return pop(expression, into);
  if (name == "map") return map(expression, function, into);
  if (name == "peer") {
    require_cluster(name);
    return builder_.math(ir::Math::Peer, {value(expression.getArg(0)), value(expression.getArg(1))});
  }
  if (name == "cluster_rank") {
    require_cluster(name);
    return builder_.create(OpKind::ClusterRank, {}, {ir::Type{ir::Scalar::I32}})->result();
  }
  if (name == "cluster_sync") {
    require_cluster(name);
    if (role_)
      refuse("'cluster_sync' joins whole blocks, so a role cannot call it; call it before or after 'specialize'");
    builder_.create(OpKind::ClusterSync, {}, {}, ir::Text{});
  } else if (name == "grid_sync") {
    if (role_) refuse("'grid_sync' joins whole blocks, so a role cannot call it; call it before or after 'specialize'");
    kernel_.signature.joins_grid = true;
    builder_.create(OpKind::GridSync);
  } else if (name == "push") {
    push(expression);
  } else if (name == "specialize") {
    specialize(expression, function);
  } else if (name == "role") {
    run_role(expression, function);
  } else if (name == "per_thread") {
    per_thread(expression, function);
  } else if (name == "sync_threads") {
    refuse("'sync_threads' joins the threads of a 'per_thread'; in tile code the compiler places the barriers");
  } else {
    refuse("the primitive '", name, "' is unknown; use the headers that came with this version of tile2cu");
  }
  return {};
}

ir::Value* Interpreter::declare_shared_array(const clang::FunctionDecl& primitive) {
  const clang::TemplateArgumentList& arguments = *primitive.getTemplateSpecializationArgs();
  const QualType element = arguments[0].getAsType();
  const auto* shape =
      llvm::cast<clang::ClassTemplateSpecializationDecl>(arguments[1].getAsType()->getAsCXXRecordDecl());
  if (element->isScalarType() || small_float(element)) types_.layout(element);
  const ir::Element pointer = types_.pointer_to(element);
  ir::Type type{pointer.pointee(), integer_arguments(shape->getTemplateArgs().asArray())};
  if (types_.bytes(element) != type.element.bytes()) type.shape = {type.size() * types_.bytes(element)};
  return builder_.create(OpKind::SharedArray, {}, {ir::Type{pointer}}, ir::ArrayAttributes{type})->result();
}

ir::Value* Interpreter::declare_channel(const clang::FunctionDecl& primitive) {
  if (role_) refuse("a channel connects roles, so a role cannot declare one; declare it before 'specialize'");
  const ir::Shape numbers = integer_arguments(primitive.getTemplateSpecializationArgs()->asArray());
  const ir::ChannelAttributes attributes{static_cast<int>(numbers[0]), static_cast<int>(numbers[1])};
  return builder_.create(OpKind::Channel, {}, {ir::Type{ir::Scalar::U32}}, attributes)->result();
}

void Interpreter::push(const clang::CallExpr& expression) {
  if (!role_) refuse("only a role can push to a channel; move this into a role of 'specialize'");
  ir::Values operands{value(expression.getArg(0))};
  const ObjectLayout& layout = types_.layout(expression.getArg(1)->getType());
  const Datum item = evaluate(expression.getArg(1));
  for (const auto [index, cell] : llvm::enumerate(layout.cells)) {
    if (cell.is_empty()) continue;
    operands.push_back(value_of(builder_, load_cell(item, layout, static_cast<int64_t>(index)), cell.type));
  }
  builder_.create(OpKind::Push, operands);
}

Datum Interpreter::pop(const clang::CallExpr& expression, const Datum* into) {
  if (!role_) refuse("only a role can pop from a channel; move this into a role of 'specialize'");
  const ObjectLayout& layout = types_.layout(expression.getType());
  ir::Op* op = builder_.create(OpKind::Pop, {value(expression.getArg(0))});
  return produce(expression.getType(), into, [&](const Datum& item) {
    for (const auto [index, cell] : llvm::enumerate(layout.cells)) {
      if (!cell.is_empty()) store_cell(item, layout, static_cast<int64_t>(index), op->add_result(cell.type));
    }
  });
}

void Interpreter::specialize(const clang::CallExpr& expression, const clang::FunctionDecl& primitive) {
  if (role_) refuse("a role cannot call 'specialize'; list all roles in one call");
  const Pointers roles = evaluate_arguments({expression.getArgs(), expression.getNumArgs()});
  ir::Op* op = builder_.create(OpKind::Specialize);
  run_arm(op->add_region(), [&] { invoke(primitive, {}, roles, nullptr); });
  for (ir::Op* inner : op->region().ops()) {
    if (!inner->is(OpKind::Role)) inner->move_before(op);
  }
  ir::Builder(op->region(), op->location).yield();
}

void Interpreter::run_role(const clang::CallExpr& expression, const clang::FunctionDecl& primitive) {
  const Datum function = evaluate(expression.getArg(0));
  ir::RoleAttributes attributes;
  attributes.name = variable_name(*expression.getArg(0)->getType()->getAsCXXRecordDecl());
  attributes.warps = static_cast<int>(integer_arguments(primitive.getTemplateSpecializationArgs()->asArray())[0]);
  ir::Op* op = builder_.create(OpKind::Role, {}, {}, attributes);
  const llvm::SaveAndRestore in_role(role_, op);
  locals_.protect_below(locals_.top());
  run_arm(op->add_region(), [&] {
    invoke(primitive, {}, {function}, nullptr);
    builder_.yield();
  });
  locals_.protect_below(0);
}

}  // namespace tile2cu::frontend

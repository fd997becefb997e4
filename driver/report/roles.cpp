// What each group of warps does, step by step, and the queues between the groups.
#include <llvm/ADT/STLExtras.h>

#include "driver/report/data.h"
#include "ir/access.h"
#include "ir/analysis/effects.h"
#include "ir/base/text.h"
#include "ir/builder.h"

namespace tile2cu::report {
namespace {

class Steps {
 public:
  explicit Steps(const Kernel& kernel) : schedule_(kernel.schedule) {}

  /// Both sides of a branch are listed as if they ran, unless they do alike.
  void add(const Block& block, json::Array& steps) const {
    for (const Op* op : block.ops()) {
      if (is_loop(*op)) {
        add_loop(*op, steps);
      } else if (op->is(OpKind::If)) {
        json::Array taken, otherwise;
        add(op->region(0), taken);
        add(op->region(1), otherwise);
        for (json::Value& step : taken.size() >= otherwise.size() ? taken : otherwise) append(steps, std::move(step));
      } else if (auto step = step_for(*op); !step.empty()) {
        step["location"] = place_of(op->location);
        append(steps, std::move(step));
      }
    }
  }

 private:
  static bool is_computing(const json::Value& step) { return step.getAsObject()->getString("kind") == "compute"; }

  static void append(json::Array& steps, json::Value step) {
    if (steps.empty() || !is_computing(step) || !is_computing(steps.back())) steps.push_back(std::move(step));
  }

  void add_loop(const Op& loop, json::Array& steps) const {
    json::Array body;
    add(loop.region(), body);
    if (llvm::all_of(body, is_computing)) {
      if (!body.empty()) append(steps, std::move(body.front()));
      return;
    }
    const bool is_counted = loop.is(OpKind::For);
    steps.push_back(json::Object{{"kind", is_counted && loop.as<LoopHints>().walks_grid ? "grid" : "loop"},
                                 {"location", place_of(loop.location)},
                                 {"trips", is_counted ? trip_count(loop) : std::nullopt},
                                 {"steps", std::move(body)}});
  }

  json::Value number_of(const Queue* queue) const {
    const auto found = llvm::find_if(schedule_.queues, [&](const Queue& other) { return &other == queue; });
    return found == schedule_.queues.end() ? json::Value(nullptr) : json::Value(found - schedule_.queues.begin());
  }

  json::Object on_queue(const char* kind, const Op& op) const {
    return json::Object{{"kind", kind}, {"ring", number_of(op.as<QueueRef>().queue)}};
  }

  static json::Object on_array(const char* kind, const Op& op) {
    if (op.as<AccessAttributes>().shape.empty()) return {};
    return json::Object{{"kind", kind}, {"array", text_of(array_name(op))}};
  }

  json::Object step_for(const Op& op) const {
    switch (op.kind) {
      case OpKind::TmaLoad:
      case OpKind::CopyAsync: {
        json::Object step = on_array(op.is(OpKind::TmaLoad) ? "tma_load" : "copy_async", op);
        step["ring"] = number_of(buffer_of(access_of(op).shared).queue);
        return step;
      }
      case OpKind::Load:
      case OpKind::Copy:
        return on_array("load", op);
      case OpKind::Store:
        return on_array("store", op);
      case OpKind::TmaStore:
        return on_array("tma_store", op);
      case OpKind::Atomic:
        return on_array("atomic", op);
      case OpKind::QueueAcquire:
        return on_queue("acquire", op);
      case OpKind::QueueCommit:
        return on_queue("commit", op);
      case OpKind::QueueWait:
        return on_queue("wait", op);
      case OpKind::QueueRelease: {
        json::Object step = on_queue("release", op);
        step["is_of_previous_iteration"] = !op.operand(0)->op();
        return step;
      }
      case OpKind::CopyCommit:
        return json::Object{{"kind", "copy_commit"}};
      case OpKind::CopyWait:
      case OpKind::MmaWait:
        return json::Object{{"kind", op.is(OpKind::CopyWait) ? "copy_wait" : "wgmma_wait"},
                            {"pending", op.as<Pending>().groups}};
      case OpKind::Mma:
        return json::Object{{"kind", atom_of(op).is_asynchronous() ? "wgmma" : "product"},
                            {"instruction", atom_of(op).instruction}};
      case OpKind::Barrier:
      case OpKind::ClusterSync:
        return json::Object{{"kind", op.is(OpKind::Barrier) ? "barrier" : "cluster_barrier"}};
      case OpKind::GridSync:
        return json::Object{{"kind", "grid_barrier"}};
      default:
        return computes(op) ? json::Object{{"kind", "compute"}} : json::Object();
    }
  }

  static bool computes(const Op& op) {
    const auto is_held = [](const Value* value) { return value->storage == Storage::Registers; };
    return op.is(OpKind::Map) || op.is(OpKind::PerThread) || op.is(OpKind::WriteShared) ||
           (!is_view(op) && llvm::any_of(op.results(), is_held));
  }

  const Schedule& schedule_;
};

json::Object role(const Kernel& kernel, const RoleAttributes& attributes, const Block& block,
                  const Location& location) {
  json::Array steps;
  Steps(kernel).add(block, steps);
  return json::Object{
      {"name", attributes.name.empty() ? cat("role at warp ", attributes.first_warp) : text_of(attributes.name)},
      {"location", place_of(location)},
      {"first_warp", attributes.first_warp},
      {"warps", attributes.warps},
      {"single_thread", attributes.single_thread},
      {"is_issuer", attributes.is_issuer},
      {"registers", attributes.registers ? json::Value(attributes.registers) : nullptr},
      {"steps", std::move(steps)}};
}

}  // namespace

void describe_roles(const Kernel& kernel, json::Object& variant) {
  json::Array roles, queues;
  for (const Op* op : collect(kernel.body, OpKind::Role))
    roles.push_back(role(kernel, op->as<RoleAttributes>(), op->region(), op->location));
  if (roles.empty()) roles.push_back(role(kernel, {"all", 0, kernel.schedule.warps}, kernel.body, nullptr));
  for (const Queue& queue : kernel.schedule.queues) {
    json::Array buffers;
    if (queue.holds_sums) buffers.push_back(text_of(queue.name));
    for (const Buffer* buffer : kernel.schedule.members) {
      if (buffer->queue == &queue) buffers.push_back(text_of(buffer->name));
    }
    queues.push_back(json::Object{{"stages", queue.stages},
                                  {"buffers", std::move(buffers)},
                                  {"tma_bytes", queue.bytes},
                                  {"channel", queue.is_channel ? json::Value(text_of(queue.name)) : nullptr},
                                  {"is_paired", queue.is_paired},
                                  {"in_tensor_memory", queue.holds_sums}});
  }
  variant["roles"] = std::move(roles);
  variant["rings"] = std::move(queues);
}

}  // namespace tile2cu::report

#include "codegen/launcher.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "codegen/images.h"
#include "codegen/statements.h"

namespace tile2cu::codegen {
namespace {

/// Whether a parameter of the source has the very type that the kernel declares.
bool is_same_type(llvm::StringRef spelled, Element type) {
  std::string words = spelled.str();
  llvm::erase(words, ' ');
  constexpr auto kAliases = std::to_array<std::pair<const char*, const char*>>({{"__nv_bfloat16", "bf16"},
                                                                                {"__half", "f16"},
                                                                                {"__nv_fp4_e2m1", "e2m1"},
                                                                                {"__nv_fp8_e8m0", "e8m0"},
                                                                                {"__nv_fp8_ue5m3", "ue5m3"},
                                                                                {"__nv_fp8_e4m3", "e4m3"},
                                                                                {"__nv_fp8_e5m2", "e5m2"},
                                                                                {"__nv_tf32", "tf32"},
                                                                                {"unsignedint", "unsigned"},
                                                                                {"unsignedchar", "uint8_t"},
                                                                                {"signedchar", "int8_t"},
                                                                                {"unsignedshort", "uint16_t"},
                                                                                {"short", "int16_t"},
                                                                                {"unsignedlong", "uint64_t"},
                                                                                {"long", "int64_t"}});
  for (const auto& [from, to] : kAliases) {
    if (const size_t at = words.find(from); at != std::string::npos) words.replace(at, strlen(from), to);
  }
  std::string own = type_name(type);
  llvm::erase(own, ' ');
  return words == own;
}

class LauncherWriter {
 public:
  LauncherWriter(Writer& out, const Instance& instance, const Constants& constants)
      : out_(out), instance_(instance), constants_(constants) {}

  void write(llvm::MutableArrayRef<VariantNames> names, const std::string& space) {
    std::vector<std::string> taken, parameters{instance_.tag};
    for (const HostParameter& parameter : instance_.parameters)
      taken.push_back(out_.name(parameter.name.empty() ? "argument" : parameter.name));
    launch_ = out_.name("configuration");
    parameters.push_back("const Launch& " + launch_);
    for (const auto [parameter, name] : llvm::zip(instance_.parameters, taken)) {
      parameters.push_back(
          cat(is_declarator_simple(parameter.type) ? parameter.type : cat("std::type_identity_t<", parameter.type, ">"),
              " ", name));
    }
    out_.block(cat("[[maybe_unused]] static void launch(", join(parameters, ", "), ")"), [&] {
      out_.line("using namespace ", space, ";");
      unpack(taken);
      write_targets(names);
    });
    for (const std::string& name : taken) out_.release(name);
    out_.release(launch_);
  }

 private:
  static bool is_declarator_simple(llvm::StringRef type) { return !type.contains('(') && !type.contains('['); }

  void unpack(llvm::ArrayRef<std::string> sources) {
    const Kernel& kernel = *instance_.variants.front();
    sources_ = sources;
    for (const auto [value, parameter] : llvm::zip(kernel.body.arguments(), kernel.signature.parameters)) {
      const std::string& source = sources[parameter.source_index];
      const bool is_whole = !parameter.byte_offset && is_same_type(parameter.source_type, value->element());
      const Expr part =
          call(cat("field<", type_name(value->element()), ">"), {source, number(parameter.byte_offset.value_or(0))});
      arguments_.push_back(is_whole ? Expr(source)
                                    : out_.declare(value->element(),
                                                   parameter.byte_offset ? cat(value->name, "|", value->name, "_data")
                                                                         : source + "_value",
                                                   part));
    }
  }

  void write_targets(llvm::MutableArrayRef<VariantNames> names) {
    const Targets targets = targets_of(instance_);
    const auto write_variants = [&](const Target* target) {
      for (auto&& [variant, own] : llvm::zip(instance_.variants, names)) {
        if (&variant->target() == target && variant->schedule.parts > 1) write_split_variant(*variant, own);
      }
      for (auto&& [variant, own] : llvm::zip(instance_.variants, names)) {
        if (&variant->target() == target && variant->schedule.parts == 1)
          write_variant(*variant, own, targets.size() > 1);
      }
    };
    if (targets.size() == 1) return write_variants(targets.front());
    const std::string image = out_.name("image");
    out_.line("const auto ", image, " = loaded_image();");
    for (const Target* target : targets) out_.guarded(suits(*target, image), [&] { write_variants(target); });
    out_.line("report_launch_error(cudaErrorNoKernelImageForDevice);");
  }

  /// Whether all of `tests` hold. Many go into statements of their own, as one long expression is slow to format.
  Expr all_hold(llvm::ArrayRef<Expr> tests) {
    constexpr size_t kMostInOneExpression = 24;
    Expr condition;
    if (tests.size() <= kMostInOneExpression) {
      for (const Expr& test : tests) condition = both(condition, test);
      return condition;
    }
    condition = out_.name("is_suitable");
    out_.line("bool ", condition, " = ", tests.front(), ";");
    for (const Expr& test : tests.drop_front()) out_.line(condition, " = ", both(condition, test), ";");
    return condition;
  }

  static Expr geometry(const Kernel& kernel, const Expr& grid, const Expr& threads, const Expr& bytes) {
    const int cluster = kernel.schedule.cluster;
    if (kernel.schedule.packed > 1)
      return call("with_packed_blocks",
                  {cat("{", grid, ", ", threads, ", ", bytes, "}"), number(kernel.schedule.packed)});
    if (kernel.signature.cluster > 1 || kernel.signature.joins_grid) {
      return cat("{.grid = ", grid, ", .threads = ", threads, ", .shared_bytes = ", bytes,
                 cluster > 1 ? cat(", .cluster = ", cluster) : "",
                 kernel.is_dependent() ? ", .is_dependent = true" : "",
                 cluster > 1 ? ", .is_cluster_declared = true" : "",
                 kernel.signature.joins_grid ? ", .is_cooperative = true}" : "}");
    }
    return cat("{", grid, ", ", threads, ", ", bytes, cluster > 1 || kernel.is_dependent() ? cat(", ", cluster) : "",
               kernel.is_dependent() ? ", true}" : "}");
  }

  static Expr holds(Frame& frame, const Assumption& assumption) {
    const Expr value = frame.scalar(assumption.value);
    const Promise& promise = assumption.promise;
    if (assumption.value->element().is_floating())
      return both(binary(value, ">=", binary("1.0f", "/", number(kModerate))), binary(value, "<=", number(kModerate)));
    if (promise.lowest && promise.lowest == promise.highest) return binary(value, "==", number(*promise.lowest));
    Expr condition;
    if (promise.lowest) condition = binary(value, ">=", number(*promise.lowest));
    if (promise.highest) condition = both(condition, binary(value, "<=", number(*promise.highest)));
    if (promise.divisor == 1) return condition;
    const Expr divisor = number(promise.divisor);
    return both(condition, assumption.value->element().is_pointer() ? call("is_aligned", {value, divisor})
                                                                    : binary(binary(value, "%", divisor), "==", "0"));
  }

  /// The tests of a long conjunction, which the launcher holds in variables.
  static Expr spelled_out(Frame& frame, const Value* condition) {
    const Op* conjunction = defined_by(condition, Math::And);
    if (!conjunction) return frame.scalar(condition);
    return both(spelled_out(frame, conjunction->operand(0)), spelled_out(frame, conjunction->operand(1)));
  }

  static Expr encode(Frame& frame, const TensorMap& map, const Expr& name) {
    const auto braced = [&](llvm::ArrayRef<Value*> values) {
      return cat("{",
                 list(llvm::map_to_vector(values,
                                          [&](const Value* value) {
                                            return value->element() == Scalar::U64
                                                       ? call("int64_t", {frame.scalar(value)})
                                                       : frame.widened(value);
                                          })),
                 "}");
    };
    return call(map.rounds ? "encode_tensor_map<tf32>" : "encode_tensor_map",
                {name, frame.scalar(map.base), braced(map.extents), braced(map.strides),
                 cat("{", join(map.box, ", "), "}"), number(map.swizzle)});
  }

  void write_split_variant(const Kernel& kernel, VariantNames& names) {
    const int parts = kernel.schedule.parts;
    names.description.checks.push_back(cat("the GPU has ", parts, " multiprocessors for each block of the grid"));
    out_.guarded(call("leaves_room", {launch_, number(parts)}), [&] {
      const std::string wider = out_.name("wider");
      out_.line("const Launch ", wider, " = ", call("widened", {launch_, number(parts)}), ";");
      const llvm::SaveAndRestore in_parts(launch_, wider);
      write_variant(kernel, names, true);
    });
  }

  void write_variant(const Kernel& kernel, VariantNames& names, bool must_return) {
    const Schedule& schedule = kernel.schedule;
    Frame frame(kernel, Inlining::for_launcher(schedule.host), constants_, out_);
    for (const auto [parameter, argument] : llvm::zip(schedule.host.arguments(), arguments_))
      frame.bind(parameter, {argument});
    for (const Op* op : schedule.host.ops()) {
      const Value* value = op->result();
      if (op->is(OpKind::BlockCount)) {
        frame.bind(value, {cat(launch_, ".grid.", "xyz"[op->as<Axis>().axis])});
      } else if (!frame.inlining.is_inlined(value)) {
        // A condition is spelled out, since reports quote it.
        const Expr text = frame.evaluate(*op, {});
        frame.bind(value, {value->element().is_bool() ? text : out_.declare(value->element(), name_for(value), text)});
      }
    }
    llvm::SmallVector<Expr> tests;
    const auto check = [&](const Expr& test, const std::string& meaning = "") {
      if (test.empty()) return;
      tests.push_back(test);
      names.description.checks.push_back(meaning.empty() ? test.text : meaning);
    };
    if (const auto bytes = schedule.device_bytes) {
      check(binary("device_shared_bytes()", ">=", number(*bytes)),
            cat("the GPU gives a block ", *bytes, " bytes of shared memory"));
    }
    for (const Assumption& assumption : schedule.assumptions) check(holds(frame, assumption));
    if (schedule.widest_grid)
      check(binary(launch_ + ".grid.x", "<=", number(*schedule.widest_grid)), cat("grid.x <= ", *schedule.widest_grid));
    const Expr fits = binary(cat("block_count(", launch_, ".grid)"), "<=", "INT32_MAX");
    if (schedule.persistent && schedule.space() == MemorySpace::Shared)
      check(fits, "the grid has fewer than 2^31 blocks");
    llvm::SmallVector<Expr> leading;
    llvm::SmallVector<Expr> declared;
    for (const TensorMap& map : schedule.maps) {
      const Expr name = leading.emplace_back(out_.name(map.name)), is_encoded = encode(frame, map, name);
      declared.push_back(map.condition ? cat(name, "{}") : name);
      check(map.condition ? binary(unary("!", frame.scalar(map.condition)), "||", is_encoded) : is_encoded,
            cat("TMA can describe ", frame.scalar(map.base).text, map.condition ? ", if it is aligned" : ""));
    }
    if (!declared.empty()) out_.line("TensorMap ", list(declared), ";");

    llvm::SetVector<llvm::StringRef> arrays;
    for (const Assumption& assumption : schedule.assumptions) {
      if (!assumption.array.empty()) arrays.insert(assumption.array);
    }
    if (!arrays.empty()) out_.line("// ", names.function, " needs aligned rows in ", tile2cu::join(arrays, ", "), ".");
    const Expr condition = all_hold(tests);
    out_.guarded(condition, [&] {
      if (schedule.all_aligned) {
        const Expr is_all_aligned = frame.scalar(schedule.all_aligned);
        names.description.all_aligned = spelled_out(frame, schedule.all_aligned).text;
        out_.guarded(is_all_aligned, [&] { write_start(kernel, names, names.function + "<true>", leading, true); });
        // A small grid is not worth a second copy of the kernel.
        if (schedule.parts > 1) return;
      }
      write_start(kernel, names, names.function + (schedule.all_aligned ? "<false>" : ""), leading,
                  must_return || !condition.empty());
    });
  }

  /// `leading` are the first arguments.
  void write_start(const Kernel& kernel, const VariantNames& names, const std::string& function,
                   llvm::SmallVector<Expr> leading, bool must_return) {
    const Schedule& schedule = kernel.schedule;
    const Expr blocks = cat("block_count(", launch_, ".grid)");
    const Expr threads = number(schedule.threads()),
               bytes = schedule.shared_bytes && schedule.space() == MemorySpace::Shared
                           ? cat("sizeof(", names.shared_struct, ")")
                           : "0";
    const std::string cluster = schedule.cluster > 1 ? cat(", ", schedule.cluster) : "";
    Expr grid = launch_ + ".grid";
    if (schedule.persistent || schedule.packed > 1) leading.push_back(grid);
    if (schedule.persistent) {
      grid = out_.declare(
          Scalar::U32, "blocks",
          call("min<uint64_t>", {schedule.cluster > 1 ? cat("(", blocks, " + 1) / 2 * 2") : blocks,
                                 cat("resident_blocks<", function, ">(", threads, ", ", bytes, cluster, ")")}));
    }
    if (schedule.space() == MemorySpace::Global) {
      out_.line("if (", blocks, " > INT32_MAX) return report_launch_error(cudaErrorInvalidConfiguration);");
      out_.line("const Workspace<", names.shared_struct, "> workspace(", grid, ", ", launch_, ".stream);");
      out_.line("if (!workspace.data()) return;");
      leading.append({"workspace.data()", "workspace.locks()"});
    }
    llvm::SmallVector<Expr> arguments{geometry(kernel, grid, threads, bytes), launch_ + ".stream"};
    arguments.append(leading);
    for (const auto [first, count] : names.arguments) {
      const Parameter& parameter = kernel.signature.parameters[first];
      arguments.push_back(
          count == 1 ? arguments_[first]
                     : call(cat("field<Array<", type_name(kernel.body.argument(first)->element()), ", ", count, ">>"),
                            {sources_[parameter.source_index], number(parameter.byte_offset.value_or(0))}));
    }
    for (const int index : names.structs) arguments.emplace_back(sources_[index]);
    out_.line(must_return ? "return " : "", call(cat("start_kernel<", function, ">"), arguments), ";");
  }

  Writer& out_;
  const Instance& instance_;
  const Constants& constants_;
  std::string launch_;
  std::vector<std::string> sources_;
  llvm::SmallVector<Expr> arguments_;
};

}  // namespace

void write_launcher(Writer& out, const Instance& instance, llvm::MutableArrayRef<VariantNames> names,
                    const Constants& constants, const std::string& space) {
  LauncherWriter(out, instance, constants).write(names, space);
}

}  // namespace tile2cu::codegen

#include "machine.h"

#include <alloca.h>
#include <device_launch_parameters.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "api.h"
#include "grid.h"

namespace ptx {
namespace {

constexpr size_t kFrameAlignment = 256;
// Fresh registers hold neither zeros nor numbers.
constexpr uint64_t kUnsetRegister = ~uint64_t{0};

const Instruction* last_started = nullptr;

[[noreturn]] void report_with_line(const std::string& report) {
  std::fprintf(stderr, "%s\n", report.c_str());
  if (last_started != nullptr)
    std::fprintf(stderr, "the last instruction: %s, in line %d of the PTX\n", last_started->name().c_str(),
                 last_started->line);
  std::_Exit(1);
}

uint64_t special_register(const Launch& launch, std::string_view name) {
  const emulator::Thread& thread = *emulator::running;
  const emulator::LaunchShape& shape = thread.grid->shape;
  const auto cluster = static_cast<unsigned>(shape.cluster), rank = static_cast<unsigned>(thread.block->rank);
  const uint3 block = thread.block->index;
  const std::pair<std::string_view, uint3> vectors[] = {
      {"%tid", thread.index},
      {"%ntid", shape.block},
      {"%ctaid", block},
      {"%nctaid", shape.grid},
      {"%cluster_ctaid", {rank, 0, 0}},
      {"%cluster_nctaid", {cluster, 1, 1}},
      {"%clusterid", {block.x / cluster, block.y, block.z}},
      {"%nclusterid", {shape.grid.x / cluster, shape.grid.y, shape.grid.z}}};
  for (const auto& [stem, value] : vectors) {
    if (name.substr(0, name.size() - 2) == stem)
      return name.back() == 'x' ? value.x : name.back() == 'y' ? value.y : value.z;
  }
  const uint32_t own = 1U << thread.lane();
  const auto workspace = reinterpret_cast<uintptr_t>(launch.workspace);
  const std::pair<std::string_view, uint64_t> scalars[] = {{"WARP_SZ", emulator::kWarpSize},
                                                           {"%laneid", thread.lane()},
                                                           {"%warpid", thread.number / emulator::kWarpSize},
                                                           {"%cluster_ctarank", rank},
                                                           {"%cluster_nctarank", cluster},
                                                           {"%lanemask_lt", own - 1},
                                                           {"%lanemask_le", 2 * own - 1},
                                                           {"%lanemask_ge", ~(own - 1)},
                                                           {"%lanemask_gt", ~(2 * own - 1)},
                                                           {"%lanemask_eq", own},
                                                           {"%envreg1", workspace >> 32},
                                                           {"%envreg2", workspace},
                                                           {"%dynamic_smem_size", shape.shared_bytes}};
  for (const auto& [known, value] : scalars) {
    if (name == known) return value;
  }
  return kUnsetRegister;
}

uint64_t address_of(const Machine& machine, const Variable& variable) {
  switch (variable.space) {
    case Variable::Space::frame:
      return reinterpret_cast<uintptr_t>(machine.frame + variable.offset);
    case Variable::Space::parameter:
      return reinterpret_cast<uintptr_t>(machine.parameters + variable.offset);
    case Variable::Space::shared:
      return Machine::shared_address(
          variable.bytes == 0 ? emulator::dynamic_shared_bytes()
                              : emulator::static_shared_bytes(&variable, variable.bytes, variable.alignment));
    case Variable::Space::global:
      break;
  }
  return reinterpret_cast<uintptr_t>(variable.address);
}

Step decode(const Instruction& in) {
  for (const auto family : {decode_control, decode_memory, decode_collective, decode_copy, decode_product,
                            decode_tcgen05, decode_conversion, decode_floats, decode_integers}) {
    if (Step step = family(in)) return step;
  }
  refuse("the interpreter does not know " + in.name());
}

char* align_frame(void* memory) {
  return static_cast<char*>(memory) + -reinterpret_cast<uintptr_t>(memory) % kFrameAlignment;
}

// The launch, and then the kernel's parameters.
constexpr size_t kParameterStart = 128;

void run_kernel_thread(const void* object) {
  const Launch& own = *static_cast<const Launch*>(object);
  run(own, *own.kernel, static_cast<const char*>(object) + kParameterStart,
      align_frame(alloca(own.kernel->frame_bytes + kFrameAlignment)));
}

void call(Machine& caller, const Instruction& in, Function& callee) {
  char* frame = align_frame(alloca(callee.frame_bytes + kFrameAlignment));
  for (size_t i = 0; i < callee.parameters.size(); ++i) {
    std::memcpy(frame + callee.parameters[i]->offset, caller.pointer(in.operands.back().at(i), false),
                callee.parameters[i]->bytes);
  }
  run(caller.launch, callee, caller.parameters, frame);
  for (const Variable* result : callee.results)
    std::memcpy(caller.pointer(in.item(0), false), frame + result->offset, result->bytes);
}

}  // namespace

char* Machine::shared_pointer(uint32_t address) {
  const auto& blocks = emulator::running->cluster->blocks;
  if (address >> kRankShift >= blocks.size()) refuse("a shared address lies outside the cluster");
  return blocks[address >> kRankShift]->shared.base() + address % emulator::SharedWindow::kBytes;
}

uint32_t Machine::shared_address(const void* pointer) {
  using emulator::SharedWindow;
  if (!SharedWindow::is_shared(pointer) || SharedWindow::owner_of(pointer) == nullptr) return ~0U;
  return SharedWindow::owner_of(pointer)->rank << kRankShift | SharedWindow::offset_of(pointer);
}

int lane_number() { return emulator::running->lane(); }
bool names_shared(const Instruction& instruction) {
  return instruction.choice({"shared", "shared::cta", "shared::cluster"}) >= 0;
}

Step decode_control(const Instruction& in) {
  if (in.is("bra")) return [target = in.item(0).offset](Machine& m) { m.next = target; };
  if (in.is("ret") || in.is("exit")) return [](Machine& m) { m.next = SIZE_MAX; };
  if (in.is("trap") || in.callee == "__assertfail") return [](Machine& /*m*/) { emulator::trap(); };
  if (in.is("nanosleep")) return [](Machine& /*m*/) { emulator::yield(); };
  // Kernels run one after another, nothing is cached, and what they print is not looked at.
  if (in.is("griddepcontrol") || in.is("pmevent") || in.is("prefetch") || in.is("createpolicy") ||
      in.callee == "vprintf")
    return [](Machine& /*m*/) {};
  if (!in.is("call")) return nullptr;
  return [&in](Machine& m) {
    const auto callee = m.launch.module->functions.find(in.callee);
    if (callee == m.launch.module->functions.end() || callee->second.body.empty())
      refuse("a call of " + std::string(in.callee) + ", which the module does not define");
    call(m, in, callee->second);
  };
}

void run(const Launch& launch, Function& function, const char* parameters, char* frame) {
  Machine machine{launch, parameters, frame, std::vector<uint64_t>(function.registers, kUnsetRegister)};
  machine.registers[0] = 0;
  for (const auto& [reg, name] : function.special_registers) machine.registers[reg] = special_register(launch, name);
  for (const auto& [reg, variable] : function.addresses) machine.registers[reg] = address_of(machine, *variable);
  while (machine.next < function.body.size()) {
    Instruction& in = function.body[machine.next++];
    if (!machine.holds(in.guard)) continue;
    last_started = &in;
    if (!in.step) in.step = decode(in);
    in.step(machine);
  }
}

void load(Module& module) {
  emulator::set_up(module.arch, 0);
  emulator::settings.instrumented = true;
  emulator::take_fault = report_with_line;
  for (Variable& variable : module.variables) {
    if (variable.space != Variable::Space::global) continue;
    if (variable.address == nullptr) cudaMalloc(&variable.address, std::max<size_t>(variable.bytes, 1));
    std::fill_n(variable.address, variable.bytes, 0);
    std::ranges::copy(variable.initial, variable.address);
  }
}

cudaError_t launch(Module& module, Function& kernel, const emulator::LaunchShape& shape, void** arguments) {
  if (shape.block.x * shape.block.y * shape.block.z > static_cast<unsigned>(kernel.most_threads))
    return emulator::record(cudaErrorInvalidValue);
  constexpr size_t kWorkspaceBytes = 256;
  void* workspace = nullptr;
  const bool is_cooperative =
      std::ranges::any_of(kernel.special_registers, [](const auto& each) { return each.second == "%envreg1"; });
  if (is_cooperative && cudaMalloc(&workspace, kWorkspaceBytes) == cudaSuccess)
    std::memset(workspace, 0, kWorkspaceBytes);
  const size_t bytes = kParameterStart + kernel.parameter_bytes;
  void* object = operator new(bytes, std::align_val_t{kParameterStart});
  new (object) Launch{&module, &kernel, workspace};
  for (const Variable* parameter : kernel.parameters)
    std::memcpy(static_cast<char*>(object) + kParameterStart + parameter->offset, *arguments++, parameter->bytes);
  return emulator::launch_closure(shape, {object, bytes, run_kernel_thread,
                                          [](void* own) { operator delete(own, std::align_val_t{kParameterStart}); }});
}

}  // namespace ptx

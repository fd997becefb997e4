// The launchers of exported functions, and the header that declares them.
#include <clang/Format/Format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>

#include "frontend/exports/text.h"
#include "frontend/rewrite/source_file.h"
#include "ir/base/text.h"

namespace tile2cu::frontend::exports {
namespace {

using Kind = Type::Kind;

std::string formatted(const std::string& code) {
  clang::format::FormatStyle style = clang::format::getGoogleStyle(clang::format::FormatStyle::LK_Cpp);
  style.ColumnLimit = 120;
  style.DerivePointerAlignment = false;
  return llvm::cantFail(clang::tooling::applyAllReplacements(
      code, clang::format::reformat(style, code, {clang::tooling::Range(0, code.size())})));
}

std::string declare(const Type& type, const std::string& name) {
  if (type.kind == Kind::array) return declare(type.members.front().type, cat(name, "[", type.length, "]"));
  return type.c_name + " " + name;
}

/// Adds those that `defined` lacks, each after the ones that it holds.
void define_structs(const Type& type, llvm::StringSet<>& defined, std::string& text) {
  for (const Member& member : type.members) define_structs(member.type, defined, text);
  if (type.kind == Kind::pointer && !type.narrow_name.empty() && defined.insert(type.narrow_name).second) {
    text += cat("struct ", type.narrow_name, ";\n\n");
  }
  if (type.kind != Kind::record || type.is_empty() || !defined.insert(type.c_name).second) return;
  if (type.span) {
    const auto axes = join(type.span->extents, " x ", [](const auto& extent) { return extent ? cat(*extent) : "?"; });
    text += cat("// A span of ", axes.empty() ? "1" : axes, " elements, in layout_", type.span->layout, ".\n");
  }
  text += cat("typedef struct ", type.c_name, " {\n");
  for (const Member& member : type.members) text += declare(member.type, member.name) + ";\n";
  text += cat("} ", type.c_name, ";\n\n");
}

std::string define_structs(llvm::ArrayRef<Function> functions) {
  llvm::StringSet<> defined;
  std::string text;
  for (const Function& function : functions) {
    for (const Parameter& parameter : function.parameters) {
      if (parameter.is_given_by_caller()) define_structs(parameter.type, defined, text);
    }
  }
  return text;
}

/// `name`, or a variant of it that no parameter has.
std::string own_name(const Function& function, std::string name) {
  const auto has_name = [&](const Parameter& other) { return other.is_given_by_caller() && other.name == name; };
  while (llvm::any_of(function.parameters, has_name)) name += '_';
  return name;
}

std::string signature(const Function& function) {
  std::string text = cat("cudaError_t launch_", function.name, "(");
  if (function.takes_grid()) text += cat("dim3 ", own_name(function, "grid"), ", ");
  text += "cudaStream_t " + own_name(function, "stream");
  for (const Parameter& parameter : function.parameters) {
    if (parameter.is_given_by_caller()) text += ", " + declare(parameter.type, parameter.name);
  }
  return text + ")";
}

/// Statements that put `value`, which has the C type, at `offset` of the program's own.
std::string assemble(const std::string& target, const Type& type, const std::string& value, int64_t offset,
                     const std::string& steps = "", int depth = 0) {
  if (type.kind == Kind::record) {
    return join(type.members, "", [&](const Member& member) {
      return assemble(target, member.type, value + "." + member.name, offset + member.offset, steps, depth);
    });
  }
  const auto is_converted = [](const Type& one) { return one.kind == Kind::scalar && !one.narrow_name.empty(); };
  if (type.kind == Kind::array) {
    const Type& element = type.members.front().type;
    if (!element.members.empty() || is_converted(element)) {
      const std::string index = cat("tile2cu_i", depth);
      return cat("for (int ", index, " = 0; ", index, " < ", type.length, "; ++", index, ") {\n",
                 assemble(target, element, cat(value, "[", index, "]"), offset,
                          cat(steps, " + ", type.stride, " * ", index), depth + 1),
                 "}\n");
    }
  }
  return cat(target, ".set(", offset, steps, ", ", is_converted(type) ? cat(type.narrow_name, "(", value, ")") : value,
             ");\n");
}

std::string define_kernel(const Function& function) {
  const std::string parameters = join(function.parameters, ", ", [](const Parameter& parameter) {
    return cat(parameter.spelling, parameter.is_restrict ? " __restrict__ " : " ", parameter.name);
  });
  const std::string arguments = join(function.parameters, ", ", [](const Parameter& one) { return one.name; });
  return cat(join(function.hints, ""), "__tile_global__ void ", function.name, "(", parameters, ") {\n",
             function.callee, "(", arguments, ");\n}\n\n");
}

std::string define_launcher(const Function& function) {
  const std::string stream = own_name(function, "stream");
  std::string body;
  const std::string arguments = join(function.parameters, ", ", [&](const Parameter& parameter) {
    const Type& type = parameter.type;
    if (parameter.is_stream) return stream;
    if (type.kind == Kind::record) {
      const std::string target = own_name(function, parameter.name + "_value");
      body += cat("::tile2cu::exports::Assembled<", parameter.spelling, "> ", target, ";\n",
                  assemble(target, type, parameter.name, 0));
      return target + ".get()";
    }
    if (parameter.spelling == type.c_name) return parameter.name;
    const char* cast = type.kind == Kind::pointer ? "reinterpret_cast<" : "static_cast<";
    return cat(cast, parameter.spelling, ">(", parameter.name, ")");
  });
  std::string call = function.kind == Function::Kind::tile_function ? "::tile2cu_exports::" + function.name  //
                                                                    : function.callee;
  if (function.takes_grid()) call += cat("<<<", own_name(function, "grid"), ", 1, 0, ", stream, ">>>");
  call += "(" + arguments + ")";
  body += function.returns_status ? cat("return ::tile2cu::exports::first_error(", call, ");\n")
                                  : call + ";\nreturn cudaGetLastError();\n";
  return cat("TILE2CU_EXPORT ", signature(function), " {\n", body, "}\n\n");
}

std::string define_launcher_alone(const Function& function, const std::string& tag) {
  std::string body, arguments;
  for (const Parameter& parameter : function.parameters) {
    const std::string target = own_name(function, parameter.name + "_value");
    body += cat("::tile2cu::exports::Assembled<Bytes<", parameter.bytes, ">> ", target, ";\n",
                assemble(target, parameter.type, parameter.name, 0));
    arguments += cat(", ", target, ".get()");
  }
  return cat("TILE2CU_EXPORT ", signature(function), " {\n", body, "::tile2cu::runtime::configure(",
             own_name(function, "grid"), ", 1, 0, ", own_name(function, "stream"),
             ");\n::tile2cu::runtime::launch_tile_kernel(::tile2cu::runtime::", tag, "{}", arguments,
             ");\nreturn cudaGetLastError();\n}\n");
}

std::string registration_type(llvm::ArrayRef<Function> functions) {
  const std::string entries = join(functions, ", ", [](const Function& one) { return "launch_" + one.name; });
  return cat("// For the Python package.\nusing Registration = ::tile2cu::exports::Registration<", entries, ">;\n");
}

std::string registration(const std::string& description) {
  return cat("static const Registration kRegistration(R\"json(", description,
             ")json\");\n\n}  // namespace tile2cu_exports\n");
}

std::string undefine(llvm::StringRef code, const std::set<std::string>& macros) {
  const auto is_in_word = [](char character) { return llvm::isAlnum(character) || character == '_'; };
  std::set<std::string> clashing;
  while (!(code = code.drop_until(is_in_word)).empty()) {
    const llvm::StringRef word = code.take_while(is_in_word);
    if (macros.contains(word.str())) clashing.emplace(word);
    code = code.drop_front(word.size());
  }
  return join(clashing, "", [](const std::string& macro) { return "#undef " + macro + "\n"; });
}

}  // namespace

std::string write_header(llvm::ArrayRef<Function> functions, const std::string& file, const std::string& prefix) {
  const std::string guard =
      cat("TILE2CU_EXPORTS_", llvm::StringRef(prefix).upper(), "_", llvm::StringRef(functions.front().name).upper());
  const std::string declarations = join(functions, "", [](const Function& function) {
    return cat("// ", function.written, "\n", signature(function), ";\n\n");
  });
  return formatted(cat("// Generated by tile2cu from ", string_literal(file), ", for C and C++.\n",
                       "// A launcher queues its work on the stream, and returns what cudaGetLastError gives.\n",
                       "#ifndef ", guard, "\n#define ", guard, "\n\n#include <cuda_runtime_api.h>\n",
                       "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n\n",
                       "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n", define_structs(functions), declarations,
                       "#ifdef __cplusplus\n}\n#endif\n\n#endif\n"));
}

std::string write_launchers(llvm::ArrayRef<Function> functions, const std::string& description,
                            const std::set<std::string>& macros) {
  std::string code = "namespace tile2cu_exports {\n\n";
  for (const Function& function : functions) {
    if (function.kind == Function::Kind::tile_function) code += define_kernel(function);
    code += define_launcher(function);
  }
  code = formatted(cat(define_structs(functions), code, registration_type(functions)));
  return cat("// The launchers of --export.\n", undefine(code, macros), "#include <tile2cu/launch/exports.h>\n\n", code,
             registration(description));
}

std::string write_launchers_alone(llvm::ArrayRef<Function> functions, llvm::ArrayRef<std::string> tags,
                                  const std::string& description) {
  std::string code = define_structs(functions) + "namespace tile2cu_exports {\nusing ::tile2cu::runtime::Bytes;\n";
  for (const auto [function, tag] : llvm::zip(functions, tags)) code += define_launcher_alone(function, tag);
  return code + registration_type(functions) + registration(description);
}

}  // namespace tile2cu::frontend::exports

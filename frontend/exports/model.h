// An exported function as its callers see it. A struct reaches the launcher as a plain C struct of the same members.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tile2cu::frontend::exports {

struct Member;

/// What the type of a span fixes. Its members hold the rest: `data`, `extents`, and `strides` or `padding`.
struct SpanShape {
  /// `right`, `left` or `strided`.
  std::string layout;
  std::vector<std::optional<int64_t>> extents, strides;
  std::optional<int64_t> padding;
};

struct Type {
  enum class Kind : uint8_t { scalar, pointer, array, record };

  Kind kind = Kind::scalar;
  /// Empty for an array.
  std::string c_name;
  /// Such as `float32`, of a scalar or of what is pointed at. Empty for a pointer to anything else.
  std::string number;
  /// For a scalar that C lacks and passes as `float`, such as `__half`; or a pointer to one.
  std::string narrow_name;
  bool points_to_const = false;
  /// Of an array, with the bytes of an element in the program.
  int64_t length = 0, stride = 0;
  /// Of a record, without those that hold nothing; or the element of an array.
  std::vector<Member> members;
  std::optional<SpanShape> span;

  bool is_empty() const { return (kind == Kind::record || kind == Kind::array) && members.empty(); }
};

struct Member {
  std::string name;
  /// In the program's type.
  int64_t offset = 0;
  Type type;
};

struct Parameter {
  std::string name;
  /// As a value in the program.
  std::string spelling;
  Type type;
  /// In the program.
  int64_t bytes = 0;
  bool is_stream = false, is_restrict = false;

  bool is_given_by_caller() const { return !is_stream && !type.is_empty(); }
};

struct Function {
  enum class Kind : uint8_t { kernel, tile_function, host_function };

  Kind kind = Kind::kernel;
  std::string name;
  /// As the user named it.
  std::string written;
  /// With its scope and template arguments.
  std::string callee;
  /// That of its instance.
  std::string launcher_key;
  std::vector<Parameter> parameters;
  /// Attributes for the kernel that is made of a tile function.
  std::vector<std::string> hints;
  bool returns_status = false;

  bool takes_grid() const { return kind != Kind::host_function; }
};

}  // namespace tile2cu::frontend::exports

// The abstract interpreter that runs a kernel's AST and emits IR for what is not known until run time.
#pragma once

#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>

#include <deque>
#include <functional>

#include "frontend/lower/constants.h"
#include "frontend/lower/images.h"
#include "frontend/lower/lengths.h"
#include "frontend/lower/locals.h"
#include "frontend/lower/lower.h"
#include "frontend/lower/source.h"
#include "frontend/lower/types.h"

namespace tile2cu::frontend {

/// A glvalue evaluates to a pointer to its object, which is local or in memory. A prvalue that is one IR value
/// evaluates to that. Any other prvalue is constructed in place, and evaluates to a pointer to that place.
class Interpreter {
 public:
  Interpreter(clang::ASTContext& context, ir::Kernel& kernel, const LowerOptions& options);

  /// Throws `Refusal`.
  void run(const clang::FunctionDecl& kernel);
  /// Reports the refusal that `run` threw.
  void report(llvm::StringRef message) const;
  /// The options with which a new interpreter would get past that refusal, if there are any.
  std::optional<LowerOptions> next_attempt(const Refusal& refusal);

 private:
  using Expr = clang::Expr;
  using QualType = clang::QualType;
  using Stmt = clang::Stmt;

  /// The flags that stand in for jumps.
  struct Flow {
    /// False from a jump until its destination.
    Address running = 0;
    /// Of the innermost loop, if any: whether a break or a return ends it, and whether a return does.
    Address stopped = 0, returned = 0;
    /// For each switch inside that loop, whether a continue or a return has left it.
    llvm::SmallVector<Address, 1> escaped;
  };

  struct Call {
    const clang::FunctionDecl* function = nullptr;
    clang::SourceLocation site;
    bool is_user_code = false;
    /// The statement that calls it, if both are the user's.
    ir::Location caller;
    /// Pointers to the objects that they name.
    llvm::SmallDenseMap<const clang::ValueDecl*, Datum, 4> variables{0};
    Datum self, result;
    Flow flow;
  };

  /// What is left to do at the end of a scope, last first.
  using Cleanups = std::vector<std::function<void()>>;
  using Pointers = llvm::SmallVector<Datum, 4>;
  using Operands = llvm::ArrayRef<const Expr*>;

  // lower.cpp
  Pointers declare_parameters(const clang::FunctionDecl& kernel);
  void count_step();
  void refuse_if_strict(llvm::StringRef what) const;
  Call& call() { return calls_.back(); }
  ir::Value* truth(bool value) const { return value ? true_ : false_; }

  // statements.cpp
  void execute(const Stmt* statement);
  void execute_scoped(const Stmt* statement);
  void execute_sequence(llvm::ArrayRef<const Stmt*> statements);
  void dispatch(const Stmt& statement);
  void execute_attributed(const clang::AttributedStmt& statement);
  void read_loop_hints(llvm::ArrayRef<const clang::Attr*> attributes);
  void with_access_hints(llvm::ArrayRef<const clang::Attr*> attributes, llvm::function_ref<void()> body);
  void execute_declaration(const clang::DeclStmt& statement);
  void execute_if(const clang::IfStmt& statement);
  void execute_switch(const clang::SwitchStmt& statement);
  ir::Value* matches(const clang::CaseStmt& label, ir::Value* selector);
  void execute_return(const clang::ReturnStmt& statement);
  void leave_function(ir::Value* when);
  /// Makes the rest of the scope depend on no jump having happened. False if one always has.
  bool guard_rest();
  /// Carries on in one arm of a branch until the end of the scope.
  void continue_in(ir::Op* branch, Arm taken, Arm otherwise, bool in_taken);
  Arm run_arm(ir::Block& block, llvm::function_ref<void()> body);
  ir::Value* flag(Address address) { return locals_.read(address).value; }
  static void unwind(Cleanups& cleanups, size_t mark);

  // iteration.cpp
  struct LoopParts {
    /// Null for true.
    const Expr* condition = nullptr;
    const clang::DeclStmt* condition_variable = nullptr;
    const Expr* increment = nullptr;
    /// The variable of a range-for.
    const clang::DeclStmt* element = nullptr;
    const Stmt* body = nullptr;
    bool tests_first = true;
  };
  void execute_loop(const Stmt& statement);
  void run_loop(const LoopParts& parts, const ir::LoopHints& hints);
  void run_range(const clang::CXXForRangeStmt& statement, const ir::LoopHints& hints);
  /// `body` runs inside the draft, with the flags of a new loop.
  void build_loop(LoopDraft& draft, llvm::function_ref<void()> body);
  ir::Value* test(const Expr* condition);

  // expressions.cpp
  /// A class or an array is constructed `into` that place, whose owner destroys it, or else in a temporary.
  Datum evaluate(const Expr* expression, const Datum* into = nullptr);
  Datum dispatch(const Expr& expression, const Datum* into);
  Datum evaluate_construction(const Expr& expression, const Datum* into);
  /// The value of a scalar or a tile, which is read if the expression is a glvalue.
  Datum read(const Expr* expression);
  ir::Value* value(const Expr* expression);
  Datum evaluate_member(const clang::MemberExpr& expression);
  Datum evaluate_default(const clang::CXXDefaultArgExpr& argument, const Datum* into);
  Datum evaluate_substitution(const clang::SubstNonTypeTemplateParmExpr& expression, const Datum* into);
  Datum evaluate_conditional(const clang::AbstractConditionalOperator& expression, const Datum* into, bool reads);
  Datum evaluate_statements(const clang::StmtExpr& expression, const Datum* into);
  /// `arm(true)` or `arm(false)`. They give data of `type`, or nothing if that is null.
  Datum branch(ir::Value* condition, QualType type, llvm::function_ref<Datum(bool)> arm);

  // temporaries.cpp
  struct Temporary {
    Datum place;
    QualType type;
    /// For one that is made in a branch and outlives it: the flag that says whether it has been.
    Address is_alive = 0;
  };
  Datum evaluate_full(const clang::FullExpr& expression, const Datum* into);
  Datum make_temporary(const Expr& owner, const Expr& initializer, bool lives_with_scope);
  void destroy_temporaries(size_t mark);
  void destroy_temporaries_of_arm(size_t mark);

  // operators.cpp
  Datum evaluate_cast(const clang::CastExpr& cast, const Datum* into);
  Datum cast_in_hierarchy(const clang::CastExpr& cast);
  Datum cast_pointer(const Datum& pointer, QualType from, QualType to);
  Datum evaluate_unary(const clang::UnaryOperator& expression);
  Datum increment(const Datum& place, QualType type, int amount, bool gives_place);
  Datum evaluate_binary(const clang::BinaryOperator& expression, const Datum* into);
  Datum evaluate_assignment(const clang::BinaryOperator& expression);
  Datum apply(clang::BinaryOperatorKind operation, const Datum& left, QualType left_type, const Datum& right,
              QualType right_type);
  /// Two pointers as integers whose difference counts cells or bytes.
  std::pair<ir::Value*, ir::Value*> as_integers(const Datum& left, const Datum& right);
  ir::Value* is_not_null(const Datum& pointer);

  // memory.cpp
  Datum allocate(QualType type) { return locals_.allocate(types_.layout(type).cells); }
  Datum temporary(QualType type, const Datum& content);
  /// The cells or bytes by which the pointer moves from one object of `type` to the next.
  int64_t step_of(const Datum& pointer, QualType type);
  Datum element(const Datum& pointer, QualType type, ir::Value* index);
  Datum element(const Datum& pointer, QualType type, int64_t index);
  /// The storage of a field, which for a reference is not what it refers to.
  Datum field(const Datum& object, const clang::FieldDecl& member);
  Datum field_storage(const Datum& object, const clang::FieldDecl& member, QualType type);
  /// Marks a pointer that has less alignment than `type` asks for.
  ir::Value* with_alignment(ir::Value* pointer, QualType type, int64_t alignment);
  Datum aligned_as(const Datum& place, QualType type);
  /// The object that a field names.
  Datum member(const Datum& object, const clang::FieldDecl& member);
  Datum base(const Datum& object, const clang::CXXRecordDecl& derived, const clang::CXXRecordDecl& base,
             int direction = 1);
  ir::Value* offset_bytes(ir::Value* pointer, int64_t bytes, ir::Element result);
  Datum cell_in(const Datum& object, const ObjectLayout& layout, int64_t index, bool is_const);
  Datum load_cell(const Datum& object, const ObjectLayout& layout, int64_t index);
  void store_cell(const Datum& object, const ObjectLayout& layout, int64_t index, const Datum& datum);
  Datum load(const Datum& place, QualType type);
  void store(const Datum& place, QualType type, const Datum& datum);
  /// `from_type` is needed where only one of the two is volatile.
  void copy(const Datum& to, const Datum& from, QualType type, QualType from_type = {});
  void copy_bytes(const Datum& to, QualType to_type, const Datum& from, QualType from_type);
  void clear(const Datum& place, QualType type);

  // bit_fields.cpp
  ir::Value* load_bits(const Datum& place, QualType type);
  void store_bits(const Datum& place, QualType type, ir::Value* content);
  /// One of the bytes that hold a bit-field of `type`, and the type of that byte.
  std::pair<Datum, QualType> byte_of_bit_field(const Datum& place, QualType type, int index);

  // byte_functions.cpp
  Datum call_memcpy(const clang::CallExpr& expression, bool may_overlap);
  Datum call_memset(const clang::CallExpr& expression);
  /// The first `bytes` at a pointer to `type`, as one object and its type.
  std::pair<Datum, QualType> view_bytes(const Datum& pointer, QualType type, int64_t bytes);
  /// The types are those that the pointers' alignment follows from.
  void copy_memory(ir::Value* to, ir::Value* from, ir::Value* bytes, QualType to_type, QualType from_type,
                   bool may_overlap);
  void fill_memory(ir::Value* to, ir::Value* byte, ir::Value* bytes, QualType type);

  // placement.cpp
  /// An object in memory that nothing writes, and what it holds.
  struct Table {
    Bytes bytes;
    /// In place of `bytes`, for a parameter: the kernel's arguments by their offset.
    llvm::DenseMap<int64_t, ir::Value*> arguments;
    /// The variable that it stands for, if the program could write that.
    const void* owner = nullptr;
  };
  /// A variable or a temporary, in cells or wherever an earlier attempt has found that it must be.
  Datum make_object(const void* owner, llvm::StringRef name, QualType type,
                    llvm::function_ref<void(const Datum&)> fill);
  Datum place_parameter(const clang::ParmVarDecl& parameter, const Datum& argument);
  void allow_moving(const Datum& place, QualType type, const void* owner);
  ir::Value* shared_object(llvm::StringRef name, QualType type);
  /// A table that holds what the cells of a new object do; null if they hold results.
  ir::Value* table_like(const Datum& place, QualType type, llvm::StringRef name, const void* owner);
  ir::Value* parameter_table(int index);
  /// Empty for a constant that can stay in cells, or that holds addresses.
  std::optional<Datum> constant_table(const void* owner, llvm::StringRef name, const clang::APValue& value,
                                      QualType type);
  /// A tile whose elements Clang knows; null if `value` does not list them.
  ir::Value* listed_tile(const clang::APValue& value, QualType type);
  ir::Value* define_table(llvm::StringRef name, QualType type, Bytes bytes);
  ir::Value* add_symbol(ir::Symbol symbol, llvm::StringRef name, QualType type);
  ir::Value* static_local(const clang::VarDecl& variable);
  /// Refuses a static local that both tile code and ordinary CUDA use, each of which would get its own.
  void claim_static(const clang::VarDecl& variable, bool for_tile_code);
  /// A name at global scope that is not the program's, and is given only for this `identity`.
  std::string generated_name(const std::string& stem, const std::string& identity);
  void prefer_memory_for_table(const Datum& pointer);
  /// What a table holds at a constant address; else null.
  ir::Value* known_content(const ir::Value* pointer, const ir::Type& type);
  /// Needs the whole kernel. Throws `NotInMemory` if a variable that has become a table is written after all.
  void finish_memory();

  // objects.cpp
  void initialize(const Datum& place, QualType type, const Expr* initializer);
  /// Lets `fill` construct a prvalue of `type`, and gives what that evaluates to.
  Datum produce(QualType type, const Datum* into, llvm::function_ref<void(const Datum&)> fill);
  void construct(const Datum& place, const clang::CXXConstructExpr& expression);
  bool is_named_result(const Expr& expression) const;
  bool is_named_result(const clang::VarDecl& variable) const;
  void construct_inherited(const Datum& place, const clang::CXXInheritedCtorInitExpr& expression);
  void initialize_members(const clang::CXXConstructorDecl& constructor);
  void initialize_list(const Datum& place, QualType type, Operands parts, const Expr* filler,
                       const clang::FieldDecl* union_member);
  void initialize_string(const Datum& place, QualType type, const clang::StringLiteral& literal);
  void initialize_closure(const Datum& place, const clang::LambdaExpr& lambda);
  void initialize_each(const Datum& place, const clang::ArrayInitLoopExpr& loop);
  void initialize_std_list(const Datum& place, const clang::CXXStdInitializerListExpr& list);
  Datum evaluate_new(const clang::CXXNewExpr& expression);
  void destroy(const Datum& place, QualType type);
  void destroy_members(const clang::CXXRecordDecl& record);
  void destroy_with_scope(const Datum& place, QualType type);

  // variables.cpp
  void declare(const clang::VarDecl& variable);
  void declare_bindings(const clang::DecompositionDecl& variable);
  /// Makes an initialised object the variable's.
  void bind(const clang::VarDecl& variable, const Datum& place);
  Datum evaluate_reference(const clang::ValueDecl& declaration);
  std::optional<Datum> constant_variable(const clang::VarDecl& variable);
  Datum global_variable(const clang::VarDecl& variable);
  Datum string_constant(const clang::StringLiteral& literal);
  Datum constant_object(const void* owner, QualType type, llvm::ArrayRef<ir::Constant> numbers);
  /// The prvalue, if Clang can compute it.
  std::optional<Datum> fold(const Expr& expression, const Datum* into);
  void name_constant(const Datum& datum, const clang::NamedDecl& declaration);

  // calls.cpp
  Datum evaluate_call(const clang::CallExpr& expression, const Datum* into);
  Datum call_method(const clang::CallExpr& expression, const clang::CXXMethodDecl& method, const Datum* into);
  Pointers evaluate_arguments(Operands arguments);
  /// Gives what the call evaluates to. `arguments` point to the parameters' objects.
  Datum invoke(const clang::FunctionDecl& function, const Datum& self, llvm::ArrayRef<Datum> arguments,
               const Datum* into);
  const clang::FunctionDecl& definition_to_inline(const clang::FunctionDecl& function);
  void check_strict_call(const clang::FunctionDecl& function);
  void bind_captures(const clang::CXXRecordDecl& closure);

  // builtins.cpp
  /// Empty, with nothing evaluated, if the function is not one that is mapped directly.
  std::optional<Datum> call_builtin(const clang::CallExpr& expression, const clang::FunctionDecl& function);
  std::optional<Datum> call_scalar_function(const clang::CallExpr& expression, llvm::StringRef name);
  std::optional<Datum> call_small_float_operator(const clang::CallExpr& expression,
                                                 const clang::FunctionDecl& function);
  Datum call_small_float_method(const clang::CXXMethodDecl& method, const Expr* object, Operands arguments,
                                const Datum* into);
  ir::Value* to_small_float(const Expr* source, QualType type);
  Datum call_max_or_min(const clang::CallExpr& expression, const clang::FunctionDecl& function);
  void fail_assertion(const clang::CallExpr& expression);

  // library_calls.cpp
  class LibraryCall;
  /// Empty, with nothing evaluated, unless it is one of CUDA's functions on numbers.
  std::optional<Datum> call_library(const clang::CallExpr& expression, const clang::FunctionDecl& function,
                                    const Datum* into);

  // printing.cpp
  Datum call_printf(const clang::CallExpr& expression);
  std::string read_string(const Expr* expression);

  // primitives.cpp
  struct Primitive;
  Datum call_primitive(const clang::CallExpr& expression, const clang::FunctionDecl& function, llvm::StringRef name,
                       const Datum* into);
  ir::Value* compute(const Primitive& primitive);
  ir::Value* access_pointers(const Primitive& primitive);
  ir::Value* access_array(const Primitive& primitive);
  void combine(const Primitive& primitive, const Datum& result);

  // requirements.cpp
  /// Empty, with nothing evaluated, if the primitive does not state a rule.
  std::optional<Datum> call_requirement(const clang::CallExpr& expression, llvm::StringRef name);
  ir::Value* assume(ir::Value* operand, const ir::Promise& promise);
  void require_inside(const ir::Access& access, const ir::Shape& shape);
  /// Has the emulator call a function of its `checks.h`. Code for the GPU gets nothing.
  void add_check(const ir::CheckAttributes& check, llvm::ArrayRef<ir::Value*> operands);

  // constructs.cpp
  void read_cluster(const clang::FunctionDecl& kernel);
  void check_cluster_of_callee(const clang::FunctionDecl& function) const;
  void require_cluster(llvm::StringRef what) const;
  Datum call_construct(const clang::CallExpr& expression, const clang::FunctionDecl& function, llvm::StringRef name,
                       const Datum* into);
  ir::Value* declare_shared_array(const clang::FunctionDecl& primitive);
  ir::Value* declare_channel(const clang::FunctionDecl& primitive);
  void push(const clang::CallExpr& expression);
  Datum pop(const clang::CallExpr& expression, const Datum* into);
  void specialize(const clang::CallExpr& expression, const clang::FunctionDecl& primitive);
  void run_role(const clang::CallExpr& expression, const clang::FunctionDecl& primitive);

  // routines.cpp
  class RoutineCall;
  Datum map(const clang::CallExpr& expression, const clang::FunctionDecl& primitive, const Datum* into);
  void per_thread(const clang::CallExpr& expression, const clang::FunctionDecl& primitive);

  clang::ASTContext& context_;
  ir::Kernel& kernel_;
  LowerOptions options_;
  ir::Builder builder_;
  /// The first operations of the kernel; constants that are needed everywhere go before them.
  ir::Value* true_;
  ir::Value* false_;
  Types types_;
  Constants constants_;
  Locals locals_;
  LengthNames lengths_;

  /// These two are left as they are by a `Refusal`, and say where it happened.
  std::deque<Call> calls_;
  clang::SourceLocation here_;

  Cleanups scope_cleanups_;
  /// Those that are destroyed at the end of their full expression, last first.
  std::vector<Temporary> temporaries_;
  /// Allocated ahead of the branches in which they are made.
  llvm::DenseMap<const Expr*, Temporary> prepared_temporaries_;
  llvm::MapVector<const ir::Value*, Table> tables_;
  /// `options_.placements` has changed, so another attempt would get further.
  bool has_moved_objects_ = false;
  /// The innermost call that the user wrote.
  const clang::CallExpr* written_call_ = nullptr;
  bool allow_tma_ = true;
  ir::Eviction eviction_ = ir::Eviction::Unspecified;
  int64_t tile_accesses_ = 0;
  /// The one whose code is running, if any.
  ir::Op* role_ = nullptr;
  /// For the loop that is about to start.
  ir::LoopHints loop_hints_;
  int64_t array_index_ = 0;
  /// Expressions that stand for a value computed elsewhere.
  llvm::DenseMap<const Expr*, Datum> given_values_;
  llvm::DenseMap<const void*, Datum> constant_objects_;
  llvm::DenseMap<const Stmt*, ir::Statement> descriptions_;

  int64_t depth_ = 0, expressions_ = 0, operations_ = 0;
  const ir::Op* last_counted_ = nullptr;
};

}  // namespace tile2cu::frontend

// The cells of all local objects, kept in SSA form while regions are opened and closed.
#pragma once

#include <llvm/ADT/MapVector.h>

#include <deque>
#include <vector>

#include "frontend/lower/datum.h"
#include "frontend/lower/loops.h"

namespace tile2cu::frontend {

/// One side of a branch, with what it did to the cells from outside it.
struct Arm {
  ir::Block* block = nullptr;
  llvm::MapVector<Address, Datum> writes;
};

/// Whether the cheap operations of a branch may run unconditionally, which makes selects of it.
enum class Speculation : uint8_t { None, Cheap };

class Locals {
 public:
  /// `builder` is kept appending to the innermost open region.
  explicit Locals(ir::Builder& builder);

  /// A pointer to new, unset cells. `types` must outlive them.
  Datum allocate(llvm::ArrayRef<CellType> types);
  /// Cells that never change and are never released. The values must be usable everywhere.
  Datum allocate_constant(llvm::ArrayRef<CellType> types, llvm::ArrayRef<ir::Value*> values);
  /// A bool for control flow. Its name goes only to the results of branches and loops.
  Address allocate_flag(llvm::StringRef name, ir::Value* initial);
  Address top() const { return static_cast<Address>(cells_.size()); }
  /// Ends the life of the cells that were allocated since `top()` gave `mark`.
  void release(Address mark) { cells_.resize(mark); }
  bool is_dangling(const Datum& pointer) const;

  /// Gives the variable's name to the values that its cells hold, now and later, unless they have one.
  void name(Address first, int64_t count, llvm::StringRef variable);
  /// Promises that no iteration of a loop sees what an earlier one wrote to these cells.
  void freeze(Address first, int64_t count);

  /// Ends that promise, as a destructor does.
  void thaw(const Datum& object, int64_t count);

  /// Says which variable, or expression of a temporary, a new object belongs to.
  void own(const Datum& object, const void* owner);
  /// Null if the cell has none, or if its life has ended.
  const void* owner_of(Address address);
  /// After a copy in memory has taken the object's place, a write to it throws `NotInMemory`.
  void retire(const Datum& object);
  /// Whether all that the pointer reaches is constant, or as the kernel's parameters gave it.
  bool is_table(const Datum& pointer);
  /// Whether some cell holds what only the running kernel knows, or nothing.
  bool holds_results(AddressRange range);
  static bool is_constant(Address address);

  /// Refuses writes to the cells below `first`, which lie outside a role.
  void protect_below(Address first) { first_writable_ = first; }

  Datum read(Address address);
  void write(Address address, const Datum& datum);
  /// Through a local pointer. A run-time address becomes a chain of selects.
  Datum load(const Datum& pointer, const ir::Type& type);
  void store(const Datum& pointer, const Datum& datum, const ir::Type& type);
  /// Whether counting cells of `types`, which take `bytes`, from `pointer` reaches the same cells as counting bytes.
  bool can_view_as(const Datum& pointer, llvm::ArrayRef<CellType> types, int64_t bytes);
  /// The same place, as a pointer that counts bytes.
  Datum as_bytes(const Datum& pointer);

  void open(ir::Block& block);
  /// Leaves the innermost region and undoes its writes.
  Arm suspend();
  void resume(const Arm& arm);
  /// Completes an `If`, the last operation of its block, from its suspended regions.
  void join(ir::Op& branch, const Arm& taken, const Arm& otherwise, Speculation speculation);

  void open_loop(ir::Block& block);
  /// Leaves the loop's body, adds the cells that it changed to `draft`, and builds the loop.
  void close_loop(LoopDraft& draft);

 private:
  struct Cell {
    Datum content;
    const CellType* type = nullptr;
    std::string name;
    /// The innermost frame that knows of `content`.
    size_t depth = 0;
    bool is_frozen = false;
    bool is_flag = false;
    bool is_retired = false;
    /// Of the whole object.
    Address first = 0;
    const void* owner = nullptr;
  };

  /// A cell as it was before a frame first touched it.
  struct Saved {
    Address address;
    Datum content;
    size_t depth;
    /// In a loop that read the cell before writing it: what the read gave.
    Datum argument;
  };

  struct Frame {
    ir::Block* block;
    Address first_cell;
    std::vector<Saved> saved;
  };

  Cell& cell(Address address);
  static void name_content(Cell& held);
  void carry(Address address, size_t loop_depth);
  llvm::SmallVector<Address> candidates(const Datum& pointer, const ir::Type& type);
  ir::Value* points_at(const Datum& pointer, Address address);
  /// The places that a pointer which counts bytes may mean, from the start of its object.
  llvm::SmallVector<CellType> byte_candidates(const Datum& pointer, const ir::Type& type);
  llvm::SmallVector<Address> cells_under(const Datum& pointer, const CellType& place);
  Datum load_bytes(const Datum& pointer, const ir::Type& type);
  void store_bytes(const Datum& pointer, const Datum& datum, const ir::Type& type);
  void move_builder();

  ir::Builder& builder_;
  std::deque<Cell> cells_, constants_;
  std::vector<Frame> frames_;
  /// The frames that are loops.
  std::vector<size_t> loop_depths_;
  Address first_writable_ = 0;
};

}  // namespace tile2cu::frontend

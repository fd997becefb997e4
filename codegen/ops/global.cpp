// Loads, stores and atomics: a loop over a thread's vectors, each with its address and its guard.
#include "codegen/ops/pairs.h"
#include "codegen/ops/sites.h"
#include "codegen/statements.h"
#include "ir/analysis/effects.h"

namespace tile2cu::codegen {
namespace {

class AccessWriter : Locator {
 public:
  using Locator::Locator;

  void write() {
    if (op_.is(OpKind::Load) && attributes_.shape.empty()) return load_scalar();
    Variable registers;
    if (!op_.is(OpKind::Load) && (transfer_.vector > 1 || is_evicting_store())) {
      registers = in_words(frame_, access_.data, transfer_.layout, array_name(op_) + "_tile");
    } else if (op_.result_count() && !op_.result()->uses().empty()) {
      registers = frame_.declare(op_.result());
    }
    // All lanes take part in a cut store.
    const bool is_for_all = op_.is(OpKind::Load) || (transfer_.is_cut && op_.is(OpKind::Store));
    out_.guarded(is_for_all ? Expr() : frame_.is_owner(transfer_.layout), [&] {
      frame_.repeat("r", transfer_.layout.registers(), transfer_.vector, [&](const Index& r) {
        const Coordinates at = frame_.coordinates(transfer_.layout, r);
        if (op_.is(OpKind::Load)) return load(registers, r, locate(at));
        if (op_.is(OpKind::Store)) return store(registers, r, at);
        transfer_.vector > 1 ? add_vector(registers, r, at) : atomic(registers, r, at);
      });
    });
  }

 private:
  bool is_evicting_store() const {
    return op_.is(OpKind::Store) && !attributes_.shape.empty() && !eviction_of(op_).empty();
  }

  void load_scalar() {
    const Expr value = loaded(locate({}));
    frame_.bind(op_.result(), {out_.declare(access_.element(), name_for(op_.result()), value)});
  }

  void store(const Variable& registers, const Index& r, const Coordinates& at) {
    Site site = locate(at);
    const std::string width = cat("<", transfer_.vector, ">");
    if (transfer_.is_cut) {
      site.inside = both(frame_.is_owner(transfer_.layout), site.inside);
      return out_.line(call("store_cut" + width, cut_arguments(site.address, registers.address(r), site)), ";");
    }
    if (!site.count.empty())
      return out_.line(call("store_first" + with_eviction(op_, transfer_.vector),
                            {site.address, registers.address(r), site.counted()}),
                       ";");
    out_.guarded(site.inside, [&] {
      if (transfer_.vector == 1 && !is_evicting_store())
        return out_.line(site.element, " = ", frame_.element(access_.data, at), ";");
      out_.line(call("store" + with_eviction(op_, transfer_.vector), {site.address, registers.address(r)}), ";");
    });
  }

  void add_vector(const Variable& registers, const Index& r, const Coordinates& at) {
    const Site site = locate(at);
    const std::string function = cat(transfer_.is_cut ? "atomic_add_cut<" : "atomic_add_vector<", transfer_.vector,
                                     ", Scope::", name_of(attributes_.scope), ">");
    if (!site.count.empty())
      return out_.line(call(function, {site.address, registers.address(r), site.counted()}), ";");
    out_.guarded(site.inside, [&] { out_.line(call(function, {site.address, registers.address(r)}), ";"); });
  }

  void atomic(const Variable& registers, const Index& r, const Coordinates& at) {
    const Site site = locate(at);
    llvm::SmallVector<Expr> arguments{site.address};
    const bool compares = attributes_.atomic == AtomicKind::CompareExchange;
    if (compares) arguments.push_back(frame_.element(access_.expected, at));
    if (attributes_.atomic != AtomicKind::Load) arguments.push_back(frame_.element(access_.data, at));
    const Expr update = call(cat("atomic_", name_of(attributes_.atomic), "<Order::", name_of(attributes_.order),
                                 ", Scope::", name_of(attributes_.scope), ">"),
                             arguments);
    if (registers.name.empty()) return out_.guarded(site.inside, [&] { out_.line(update, ";"); });
    const Expr skipped = compares ? arguments[1] : literal(access_.element(), {});
    out_.line(registers[r], " = ", site.inside.empty() ? update : conditional(site.inside, update, skipped), ";");
  }
};

}  // namespace

void write_access(Frame& frame, const Op& op) { AccessWriter(frame, op).write(); }

}  // namespace tile2cu::codegen

// The report for a terminal.
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/Path.h>

#include <cmath>

#include "driver/report/data.h"
#include "driver/report/report.h"
#include "ir/base/text.h"

namespace tile2cu::report {
namespace {

/// An object of the report, whose fields are known to be there.
class Item {
 public:
  explicit Item(const json::Object& object) : object_(&object) {}

  bool has(llvm::StringRef key) const { return !object_->get(key)->getAsNull(); }
  bool is(llvm::StringRef key) const { return *object_->getBoolean(key); }
  int64_t number(llvm::StringRef key) const { return *object_->getInteger(key); }
  std::string rounded(llvm::StringRef key) const {
    const double value = *object_->getNumber(key);
    return value < 10 ? llvm::formatv("{0:F1}", value).str() : cat(std::llround(value));
  }
  std::string text(llvm::StringRef key) const { return object_->getString(key)->str(); }
  Item item(llvm::StringRef key) const { return Item(*object_->getObject(key)); }
  const json::Array& list(llvm::StringRef key) const { return *object_->getArray(key); }

  std::string words(llvm::StringRef key, llvm::StringRef separator) const {
    return join(list(key), separator, [](const json::Value& word) { return *word.getAsString(); });
  }

  std::string place() const {
    if (!has("location")) return "";
    return cat(llvm::sys::path::filename(item("location").text("file")), ":", item("location").number("line"));
  }

 private:
  const json::Object* object_;
};

using Row = std::vector<std::string>;

std::string counted(int64_t count, llvm::StringRef noun) { return cat(count, " ", noun, count == 1 ? "" : "s"); }

std::string table(llvm::StringRef heading, const json::Array& items, Row (*row_of)(Item)) {
  if (items.empty()) return "";
  std::vector<Row> rows;
  std::vector<size_t> widths;
  for (const json::Value& item : items) {
    const Row& row = rows.emplace_back(row_of(Item(*item.getAsObject())));
    widths.resize(row.size());
    for (auto&& [width, cell] : llvm::zip(widths, row)) width = std::max(width, cell.size());
  }
  std::string text = cat("  ", heading, "\n");
  for (const Row& row : rows) {
    std::string line = "    ";
    for (const auto [width, cell] : llvm::zip(widths, row))
      line += cell + std::string(width ? width + 2 - cell.size() : 0, ' ');
    text += cat(llvm::StringRef(line).rtrim(), "\n");
  }
  return text;
}

Row role_row(Item role) {
  const int64_t first = role.number("first_warp"), warps = role.number("warps");
  return {role.place(), role.text("name"),
          warps == 1 ? cat("warp ", first) : cat("warps ", first, " to ", first + warps - 1),
          role.has("registers") ? counted(role.number("registers"), "register") : "",
          role.is("single_thread") ? "one thread works" : ""};
}

Row queue_row(Item queue) {
  const char* without_tma = queue.is("in_tensor_memory") ? "in tensor memory" : "filled by threads";
  return {queue.has("channel") ? "channel " + queue.text("channel") : "", queue.words("buffers", ", "),
          counted(queue.number("stages"), "stage"),
          queue.number("tma_bytes") ? cat(queue.number("tma_bytes"), " bytes each by TMA") : without_tma,
          queue.is("is_paired") ? "shared with the partner block" : ""};
}

Row access_row(Item access) {
  return {access.place(),
          access.text("kind"),
          access.text("array") + (access.text("memory") == "shared" ? " (shared)" : ""),
          access.text("type"),
          cat(access.text("method"),
              access.has("bytes") ? cat(", ", counted(access.number("bytes"), "byte"), " at a time") : ""),
          access.has("buffer") ? cat("through ", access.text("buffer"), ", ", counted(access.number("stages"), "stage"))
                               : ""};
}

Row product_row(Item product) {
  const bool is_split = product.text("instruction") != "ordinary arithmetic";
  return {product.place(),
          cat(product.number("m"), " x ", product.number("n"), " x ", product.number("k")),
          product.text("element"),
          product.text("instruction"),
          is_split ? cat(product.number("row_warps"), " x ", product.number("column_warps"), " warps") : "",
          product.is("first_operand_in_registers") ? "first operand in registers" : ""};
}

Row buffer_row(Item buffer) {
  const int64_t stages = buffer.number("stages"), swizzle = buffer.number("swizzle_bytes"),
                padding = buffer.number("padding");
  return {buffer.place(),
          buffer.text("name"),
          cat(stages > 1 ? cat(stages, " x ") : "", buffer.text("type")),
          cat(buffer.number("bytes"), " bytes at ", buffer.number("offset")),
          buffer.text("purpose"),
          swizzle   ? cat(swizzle, "-byte swizzle")
          : padding ? cat("rows padded by ", padding)
                    : ""};
}

Row tile_row(Item tile) {
  return {tile.place(), tile.text("name"), tile.text("type"), cat(tile.number("elements_per_thread"), " a thread"),
          tile.text("layout")};
}

Row conversion_row(Item conversion) {
  return {conversion.place(), "through " + conversion.text("buffer"),
          cat(conversion.text("from"), " to ", conversion.text("to"))};
}

Row bank_row(Item access) {
  const int64_t ways = access.number("conflict_ways");
  return {access.place(), access.text("kind"), access.text("buffer"),
          counted(access.number("bytes"), "byte") + " at a time",
          ways == 1 ? "no conflict" : cat(ways, "-way conflict")};
}

std::string resources_text(Item resources) {
  const int64_t stored = resources.number("spill_store_bytes"), stack = resources.number("stack_bytes");
  return cat("  ptxas: ", counted(resources.number("registers"), "register"), "; ",
             counted(resources.number("barriers"), "barrier"), "; ",
             stored ? cat("spills ", stored, " bytes and reloads ", resources.number("spill_load_bytes")) : "no spills",
             stack ? cat("; ", stack, " bytes of stack") : "",
             resources.is("serialises_wgmma") ? "; wgmma is serialised" : "",
             "\n  Occupancy: ", counted(resources.number("resident_blocks"), "block"), " a multiprocessor, ",
             resources.number("resident_warps"), " of ", resources.number("most_warps"), " warps; limited by ",
             resources.words("limited_by", " and "), "\n");
}

Row loop_row(Item loop) {
  return {loop.place(), cat(counted(loop.number("iterations"), "iteration"), loop.is("is_assumed") ? ", assumed" : ""),
          loop.rounded("cycles") + " cycles each",
          loop.rounded("instructions_per_element") + " instructions an element", "limited by " + loop.text("limit")};
}

Row plan_row(Item plan) {
  return {counted(plan.number("warps"), "warp"),
          counted(plan.number("stages"), "stage"),
          counted(plan.number("resident_blocks"), "block"),
          plan.is("persistent") ? "persistent" : "",
          plan.rounded("cycles") + " cycles",
          plan.is("spills") ? "spills" : "",
          plan.is("is_chosen") ? "chosen" : ""};
}

std::string prediction_text(Item prediction) {
  std::string text = cat("  Predicted: ", prediction.rounded("cycles"), " cycles a block; ",
                         prediction.rounded("instructions_per_element"), " instructions an element; limited by ",
                         prediction.text("limit"), "\n", table("Loops", prediction.list("loops"), loop_row));
  if (prediction.list("plans").size() > 1) text += table("Plans", prediction.list("plans"), plan_row);
  if (!prediction.list("bottlenecks").empty()) text += "  Far from the limit\n";
  for (const json::Value& value : prediction.list("bottlenecks")) {
    const Item cause(*value.getAsObject());
    text += cat("    ", cause.place(), "  ", cause.text("reason"), "\n      edit: ", cause.text("remedy"), "\n");
  }
  return text;
}

std::string advice_text(Item variant) {
  std::string text = variant.list("missed_paths").empty() ? "" : "  Missed fast paths\n";
  for (const json::Value& value : variant.list("missed_paths")) {
    const Item missed(*value.getAsObject());
    text += cat("    ", missed.place(), "  no ", missed.text("path"), ": ", missed.text("reason"),
                "\n      edit: ", missed.text("remedy"), "\n");
  }
  return text + table("Warnings", variant.list("warnings"),
                      [](Item warning) { return Row{warning.place(), warning.text("message")}; });
}

std::string variant_text(Item kernel, Item variant) {
  const std::string name = variant.text("name");
  std::string text = cat(kernel.text("name"), " (", kernel.place(), "), ", variant.is("compact") ? "compact " : "",
                         name, " variant for ", variant.text("arch"), "\n  ", variant.text("summary"), "\n");
  if (!variant.list("checks").empty())
    text += cat("  The launcher takes it if\n    ", variant.words("checks", "\n    "), "\n");
  if (name == "general" && variant.list("checks").empty()) text += "  The launcher takes it otherwise.\n";
  if (!variant.text("aligned_if").empty())
    text += cat("  Its accesses test their own alignment unless\n    ", variant.text("aligned_if"), "\n");
  if (variant.has("resources")) text += resources_text(variant.item("resources"));
  if (variant.list("roles").size() > 1) text += table("Roles", variant.list("roles"), role_row);
  return cat(text, table("Rings", variant.list("rings"), queue_row),
             table("Accesses", variant.list("accesses"), access_row),
             table("Products", variant.list("products"), product_row),
             table(variant.is("uses_workspace") ? "Buffers, in global memory" : "Shared memory",
                   variant.list("buffers"), buffer_row),
             table("Tiles in registers", variant.list("tiles"), tile_row),
             table("Conversions", variant.list("conversions"), conversion_row),
             table("Banks", variant.list("shared_accesses"), bank_row), prediction_text(variant.item("prediction")),
             advice_text(variant));
}

}  // namespace

std::string as_text(const json::Object& report) {
  std::vector<std::string> sections;
  for (const json::Value& value : Item(report).list("kernels")) {
    const Item kernel(*value.getAsObject());
    for (const json::Value& variant : kernel.list("variants"))
      sections.push_back(variant_text(kernel, Item(*variant.getAsObject())));
  }
  return sections.empty() ? cat(Item(report).text("source"), " instantiates no tile kernel.\n") : join(sections, "\n");
}

}  // namespace tile2cu::report

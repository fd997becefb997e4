// What a profiled program has found out, and its report when it ends. docs/debugging.md describes both forms.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <string>

namespace tile2cu::runtime::profile {

// What executes an operation. Products are on tensor cores, by the size of their operands; integers, by that of their
// data.
enum Unit : int {
  kProducts8,
  kProducts16,
  kProducts32,
  kProducts64,
  kFloat,
  kDouble,
  kIntegers8,
  kIntegers16,
  kIntegers32,
  kUnits
};

struct Work {
  // What the program's accesses ask for, and the different sectors that they touch.
  uint64_t read = 0, written = 0, distinct_read = 0, distinct_written = 0;
  uint64_t operations[kUnits] = {};
};

// Bytes and operations a second; 0 where none was needed.
struct Ceilings {
  double copy = 0, read = 0, operations[kUnits] = {};
  double empty_kernel_us = 0;

  // Reads that pair with writes move as in a copy, and the rest as fast as reads alone.
  double memory_us(const Work& work) const {
    const auto [fewer, more] = std::minmax(work.distinct_read, work.distinct_written);
    return copy > 0 && read > 0 ? 1e6 * (2.0 * double(fewer) / copy + double(more - fewer) / read) : 0;
  }

  // Tensor cores work beside the other units.
  double compute_us(const Work& work) const {
    const auto us = [&](Unit unit) {
      return operations[unit] > 0 ? 1e6 * double(work.operations[unit]) / operations[unit] : 0;
    };
    return std::max({us(kProducts8) + us(kProducts16) + us(kProducts32), us(kFloat), us(kDouble),
                     us(kIntegers8) + us(kIntegers16) + us(kIntegers32)});
  }
};

// The launches of one variant of one kernel on one device. Its numbers are sums over them.
struct Record {
  std::string kernel, place, variant, device;
  // What the counts leave out, if anything.
  std::string uncounted;
  uint64_t launches = 0, failed = 0, captured = 0;
  double us = 0, fastest_us = 0, slowest_us = 0;
  bool has_work = false;
  Work work;
  Ceilings ceilings;
  double memory_us = 0, compute_us = 0, larger_us = 0;

  void add_time(double time) {
    fastest_us = launches == 0 ? time : std::min(fastest_us, time);
    slowest_us = std::max(slowest_us, time);
    us += time;
    ++launches;
  }

  void add_work(const Work& more, const Ceilings& limits) {
    has_work = true;
    ceilings = limits;
    work.read += more.read;
    work.written += more.written;
    work.distinct_read += more.distinct_read;
    work.distinct_written += more.distinct_written;
    for (int unit = 0; unit < kUnits; ++unit) work.operations[unit] += more.operations[unit];
    memory_us += limits.memory_us(more);
    compute_us += limits.compute_us(more);
    larger_us += std::max(limits.memory_us(more), limits.compute_us(more));
  }
};

namespace detail {

inline std::string scaled(double amount, const char* unit) {
  const char* prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
  int prefix = 0;
  for (; amount >= 9999.5 && prefix < 6; ++prefix) amount /= 1000;
  char text[48];
  std::snprintf(text, sizeof(text), "%.4g %s%s", amount, prefixes[prefix], unit);
  return text;
}

inline void print_work(const Record& record, std::FILE* out) {
  const char* units[kUnits] = {"8-bit products", "16-bit products", "tf32 products",   "double products", "float",
                               "double",         "8-bit integers",  "16-bit integers", "32-bit integers"};
  const auto mean = [&](uint64_t sum, const char* unit) { return scaled(double(sum) / double(record.launches), unit); };
  const Work& work = record.work;
  const Ceilings& ceilings = record.ceilings;
  std::fprintf(out, "  read            %s in distinct sectors, %s requested\n", mean(work.distinct_read, "B").c_str(),
               mean(work.read, "B").c_str());
  std::fprintf(out, "  written         %s in distinct sectors, %s requested\n",
               mean(work.distinct_written, "B").c_str(), mean(work.written, "B").c_str());
  std::string limits = "copy " + scaled(ceilings.copy, "B/s") + ", read " + scaled(ceilings.read, "B/s");
  for (int unit = 0; unit < kUnits; ++unit) {
    if (work.operations[unit] == 0) continue;
    std::fprintf(out, "  operations      %s in %s\n", mean(work.operations[unit], "op").c_str(), units[unit]);
    limits += std::string(", ") + units[unit] + " " + scaled(ceilings.operations[unit], "op/s");
  }
  if (!record.uncounted.empty()) std::fprintf(out, "  not counted     %s\n", record.uncounted.c_str());
  if (record.us == 0 || ceilings.copy == 0) return;
  const double launches = double(record.launches);
  std::fprintf(out, "  ceilings        %s; an empty kernel takes %.1f us\n", limits.c_str(), ceilings.empty_kernel_us);
  std::fprintf(out,
               "  speed of light  memory %.1f us, compute %.1f us: %s%.0f%% by their maximum, %.0f%% by their sum\n",
               record.memory_us / launches, record.compute_us / launches, record.uncounted.empty() ? "" : "at least ",
               100 * record.larger_us / record.us, 100 * (record.memory_us + record.compute_us) / record.us);
}

inline void print_text(const Record& record, std::FILE* out) {
  std::fprintf(out, "\n%s (%s), %s variant on %s\n", record.kernel.c_str(), record.place.c_str(),
               record.variant.c_str(), record.device.c_str());
  std::string launches = std::to_string(record.launches);
  if (record.failed) launches += "; " + std::to_string(record.failed) + " more failed, or could not be measured";
  if (record.captured) launches += "; " + std::to_string(record.captured) + " more went into a graph, unmeasured";
  std::fprintf(out, "  launches        %s\n", launches.c_str());
  if (record.us > 0) {
    std::fprintf(out, "  time            %.1f us (from %.1f to %.1f)\n", record.us / double(record.launches),
                 record.fastest_us, record.slowest_us);
  }
  if (record.has_work) print_work(record, out);
}

class JsonObject {
 public:
  JsonObject& raw(const char* key, const std::string& value) {
    members_ += std::string(members_.empty() ? "\"" : ", \"") + key + "\": " + value;
    return *this;
  }

  JsonObject& text(const char* key, const std::string& value) {
    std::string escaped;
    for (const char character : value) {
      if (character == '"' || character == '\\') escaped += '\\';
      escaped += static_cast<unsigned char>(character) < ' ' ? ' ' : character;
    }
    return raw(key, '"' + escaped + '"');
  }

  JsonObject& count(const char* key, uint64_t value) { return raw(key, std::to_string(value)); }

  // Without printf's decimal point, which follows the program's locale.
  JsonObject& real(const char* key, double value) {
    const auto whole = static_cast<uint64_t>(value);
    const std::string digits = std::to_string(1000 + static_cast<int>((value - double(whole)) * 1000));
    return raw(key, std::to_string(whole) + "." + digits.substr(1));
  }

  std::string str() const { return "{" + members_ + "}"; }

 private:
  std::string members_;
};

inline std::string to_json(const Record& record) {
  JsonObject object, operations, ceilings;
  object.text("kernel", record.kernel)
      .text("place", record.place)
      .text("variant", record.variant)
      .text("device", record.device);
  object.count("launches", record.launches).count("failed", record.failed).count("captured", record.captured);
  if (record.us > 0)
    object.real("us", record.us).real("fastest_us", record.fastest_us).real("slowest_us", record.slowest_us);
  if (!record.has_work) return object.str();
  const char* units[kUnits] = {"products_8", "products_16", "products_tf32", "products_double", "float",
                               "double",     "integers_8",  "integers_16",   "integers_32"};
  for (int unit = 0; unit < kUnits; ++unit) {
    operations.count(units[unit], record.work.operations[unit]);
    if (record.ceilings.operations[unit] > 0) ceilings.real(units[unit], record.ceilings.operations[unit]);
  }
  object.count("bytes_read", record.work.read).count("bytes_written", record.work.written);
  object.count("distinct_bytes_read", record.work.distinct_read)
      .count("distinct_bytes_written", record.work.distinct_written);
  object.raw("operations", operations.str()).text("uncounted", record.uncounted);
  if (record.ceilings.copy == 0) return object.str();
  object.raw("ceilings", ceilings.real("copy", record.ceilings.copy).real("read", record.ceilings.read).str());
  return object.real("memory_us", record.memory_us)
      .real("compute_us", record.compute_us)
      .real("larger_us", record.larger_us)
      .str();
}

}  // namespace detail

// One for the program. Launches are measured one at a time, under `mutex`.
class Records {
 public:
  // Never destroyed: other static destructors may still launch kernels.
  static Records& all() {
    static Records* const kRecords = [] {
      std::atexit([] { all().report(); });
      return new Records;
    }();
    return *kRecords;
  }

  std::mutex mutex;

  Record& find(const std::string& kernel, const std::string& place, const std::string& variant,
               const std::string& device) {
    for (Record& record : records_) {
      if (record.kernel == kernel && record.place == place && record.variant == variant && record.device == device)
        return record;
    }
    Record& record = records_.emplace_back();
    record.kernel = kernel;
    record.place = place;
    record.variant = variant;
    record.device = device;
    return record;
  }

 private:
  void report() const {
    const char* path = std::getenv("TILE2CU_PROFILE_JSON");
    if (path != nullptr && *path != '\0') return write_json(path);
    std::fflush(stdout);
    std::fputs(records_.empty() ? "\ntile2cu profile: no tile kernel was launched\n"
                                : "\ntile2cu profile: means for one launch\n",
               stderr);
    for (const Record& record : records_) detail::print_text(record, stderr);
  }

  void write_json(const char* path) const {
    std::string list;
    for (const Record& record : records_) list += (list.empty() ? "\n  " : ",\n  ") + detail::to_json(record);
    const std::string text = detail::JsonObject()
                                 .text("format", "tile2cu-profile")
                                 .count("version", 1)
                                 .raw("kernels", "[" + list + "\n]")
                                 .str();
    std::FILE* file = std::fopen(path, "w");
    const bool is_written = file != nullptr && std::fprintf(file, "%s\n", text.c_str()) > 0;
    if ((file != nullptr && std::fclose(file) != 0) || !is_written)
      std::fprintf(stderr, "tile2cu profile: cannot write '%s'\n", path);
  }

  std::deque<Record> records_;
};

// A program that launches nothing says so.
[[maybe_unused]] static const Records& kRecordsAtStart = Records::all();

}  // namespace tile2cu::runtime::profile

// Optical inspection: lists where 16-bit photographs of parts differ from one of a good part.
//
//   defects [--calibration DARK.png FLAT.png] REFERENCE.png SAMPLE.png MARKED.png [THRESHOLD]
//
// It corrects the camera's offsets and gains, aligns the sample with the reference, and marks the pixels that differ by
// more than THRESHOLD of 255 levels. It drops specks, prints a box for each connected part, and writes the aligned
// sample with those parts in red. Without arguments it inspects a stream of made-up frames, and prints its throughput.
#include <bit>
#include <charconv>
#include <chrono>
#include <deque>
#include <tuple>

#include "defects_kernels.h"
#include "device_images.h"
#include "image_files.h"
#include "sample_boards.h"

constexpr float kDefaultThreshold = 30;

int ceil_div(int a, int b) { return (a + b - 1) / b; }

// A frame of the camera with no light, and one of an evenly lit, blank surface.
struct Calibration {
  Image16 dark, flat;
};

struct Report {
  Shift shift;
  int defect_count;
  // At most kMaxDefects, from top to bottom.
  std::vector<Defect> defects;
};

// All that one frame needs on its way through the card. While one station computes, the next receives its frame.
struct Station {
  Station(int height, int width)
      : raw(height, width),
        sample(height, width),
        mask(height, width),
        labels(size_t(height) * width),
        tiles(size_t(ceil_div(height, TH)) * ceil_div(width, TW)) {
    check(cudaStreamCreate(&stream));
  }
  ~Station() { cudaStreamDestroy(stream); }

  Report wait() const {
    check(cudaStreamSynchronize(stream));
    const Findings& found = *received;
    if (std::abs(found.shift.down) >= kReach || std::abs(found.shift.right) >= kReach) {
      throw std::runtime_error("cannot align the images: they must be shifted by at most " +
                               std::to_string(kReach - 1) + " pixels");
    }
    std::vector<Defect> defects(found.defects, found.defects + std::min(found.defect_count, kMaxDefects));
    std::ranges::sort(defects, {}, [](Defect d) { return std::tuple(d.top, d.left, d.bottom, d.right, d.pixels); });
    return {.shift = found.shift, .defect_count = found.defect_count, .defects = defects};
  }

  DeviceImage<uint16_t> raw, sample;
  DeviceImage<uint8_t> mask;
  DeviceArray<int> labels;
  DeviceArray<Corner> tiles;
  DeviceArray<Findings> findings{1};
  Pinned<Findings> received = allocate_pinned<Findings>();
  cudaStream_t stream = nullptr;
};

class Inspector {
 public:
  Inspector(const Calibration& calibration, const Image16& reference, float threshold)
      : height_(reference.height),
        width_(reference.width),
        grid_(ceil_div(width_, TW), ceil_div(height_, TH)),
        threshold_(threshold * kGrayLevel),
        dark_(height_, width_, calibration.dark.pixels),
        gain_(height_, width_),
        reference_(height_, width_) {
    const DeviceImage<uint16_t> flat(height_, width_, calibration.flat.pixels), raw(height_, width_, reference.pixels);
    const double light = mean(flat.pixels()) - mean(dark_.pixels());
    if (light <= 0) throw std::runtime_error("the flat frame must be brighter than the dark frame");
    find_gains<<<grid_, 1>>>(flat.pixels(), dark_.pixels(), float(light), gain_.pixels());
    correct<<<grid_, 1>>>(raw.pixels(), dark_.pixels(), gain_.pixels(), reference_.pixels());
    // This brings the mean to between 64 and 128, also for a camera that uses only 12 of the bits.
    spare_bits_ = std::max(int(std::bit_width(unsigned(mean(reference_.pixels())))) - 7, 0);
  }

  // Queues the work on the station's raw frame. The host waits for nothing, not even for the shift.
  void inspect(const Station& station) const {
    constexpr int kMostPatches = 16, kMostBlocks = 512;
    const cudaStream_t stream = station.stream;
    const Gray sample = station.sample.pixels(), reference = reference_.pixels();
    Findings* findings = station.findings.data();
    check(cudaMemsetAsync(findings, 0, sizeof(Findings), stream));
    correct<<<grid_, 1, 0, stream>>>(station.raw.pixels(), dark_.pixels(), gain_.pixels(), station.sample.pixels());

    // A margin is left out, so that all shifts compare the same pixels.
    const int rows = height_ - 2 * kReach, columns = width_ - 2 * kReach;
    const Corner step{.y = P * ceil_div(rows, P * kMostPatches), .x = P * ceil_div(columns, P * kMostPatches)};
    correlate<<<dim3(ceil_div(columns, step.x), ceil_div(rows, step.y)), 1, 0, stream>>>(
        reference.region(kReach, kReach, rows, columns), sample, step, spare_bits_, &findings->sums);
    find_peak<<<1, 1, 0, stream>>>(&findings->sums, &findings->shift);

    const Marks marks{station.mask.pixels(), station.labels.data(), station.tiles.data(), findings};
    const int blocks = std::min(int(grid_.x * grid_.y), kMostBlocks);
    mark_defects<<<grid_, 1, 0, stream>>>(reference, sample, threshold_, marks);
    start_runs<<<blocks, 1, 0, stream>>>(marks);
    join_runs<<<blocks, 1, 0, stream>>>(marks);
    number_defects<<<blocks, 1, 0, stream>>>(marks);
    measure_defects<<<blocks, 1, 0, stream>>>(marks);
    check(cudaGetLastError());
    check(cudaMemcpyAsync(station.received.get(), findings, sizeof(Findings), cudaMemcpyDeviceToHost, stream));
  }

  // Each station has a stream of its own, so a frame is copied while the one before it is inspected.
  std::vector<Report> inspect_all(const std::vector<const uint16_t*>& frames,
                                  const std::deque<Station>& stations) const {
    std::vector<Report> reports;
    for (size_t i = 0; i < frames.size() + stations.size(); ++i) {
      const Station& station = stations[i % stations.size()];
      if (i >= stations.size()) reports.push_back(station.wait());
      if (i >= frames.size()) continue;
      station.raw.upload(frames[i], station.stream);
      inspect(station);
    }
    return reports;
  }

  Image picture(const Station& station, Shift shift) const {
    const DeviceImage<uint8_t, 3> marked(height_, width_);
    paint<<<grid_, 1>>>(station.sample.pixels(), station.mask.pixels(), shift, marked.pixels());
    return {.height = height_, .width = width_, .channels = 3, .pixels = marked.read()};
  }

 private:
  double mean(Gray image) const {
    const DeviceArray total(std::vector<Sum>{0});
    sum_pixels<<<grid_, 1>>>(image, total.data());
    return double(total.read()[0]) / height_ / width_;
  }

  int height_, width_;
  dim3 grid_;
  float threshold_;
  int spare_bits_ = 0;
  DeviceImage<uint16_t> dark_, gain_, reference_;
};

void print(const Report& report) {
  std::printf("shift: %g down, %g right\ndefects: %d\n", report.shift.down, report.shift.right, report.defect_count);
  for (const Defect& defect : report.defects) {
    std::printf("  rows %d to %d, columns %d to %d: %d pixels\n", defect.top, defect.bottom, defect.left, defect.right,
                defect.pixels);
  }
  if (report.defect_count > kMaxDefects) std::printf("  and %d more\n", report.defect_count - kMaxDefects);
}

// `paths` are those of the reference and the sample, and then perhaps of a dark and a flat frame.
void inspect_files(const std::vector<std::string>& paths, const std::string& marked_path, float threshold) {
  const auto size_of = [](const Image16& image) {
    return std::to_string(image.width) + " x " + std::to_string(image.height);
  };
  const char* const roles[] = {"reference", "sample", "dark frame", "flat frame"};
  std::vector<Image16> images;
  for (const std::string& path : paths) {
    const char* role = roles[images.size()];
    const std::string size = size_of(images.emplace_back(read_png<uint16_t>(path, 1)));
    if (size != size_of(images[0]))
      throw std::runtime_error("the reference is " + size_of(images[0]) + " pixels, but the " + role + " " + size);
    std::error_code absent;
    if (std::filesystem::equivalent(path, marked_path, absent)) throw std::runtime_error("will not overwrite " + path);
  }
  const int height = images[0].height, width = images[0].width;
  if (height < kShifts || width < kShifts) {
    throw std::runtime_error("the images are " + size_of(images[0]) + " pixels; aligning needs at least " +
                             std::to_string(kShifts) + " each way");
  }
  const auto even = [&](uint16_t level) {
    return Image16{.height = height, .width = width, .pixels = std::vector(size_t(height) * width, level)};
  };
  const Inspector inspector(images.size() > 2 ? Calibration{images[2], images[3]} : Calibration{even(0), even(1)},
                            images[0], threshold);
  const Station station(height, width);
  station.raw.upload(images[1].pixels.data(), station.stream);
  inspector.inspect(station);
  const Report report = station.wait();
  write_png(marked_path, inspector.picture(station, report.shift));
  print(report);
  std::printf("wrote %s\n", marked_path.c_str());
}

// Whether the report has the board's shift, a tight box around each flaw, and no other.
bool is_right(const Report& report, const boards::Board& board) {
  const auto fits = [](const Defect& box, const boards::Flaw& flaw) {
    const auto is_around = [&](int first, int last, float centre) {
      return std::min(centre - float(first), float(last) - centre) > 0 && float(last - first) <= 2 * flaw.radius + 3;
    };
    return is_around(box.top, box.bottom, flaw.y) && is_around(box.left, box.right, flaw.x);
  };
  return std::hypot(report.shift.down - board.down, report.shift.right - board.right) < 0.15f &&
         std::ranges::equal(report.defects, board.flaws, fits);
}

template <class Work>
double microseconds(Work work) {
  check(cudaDeviceSynchronize());
  const auto start = std::chrono::steady_clock::now();
  work();
  check(cudaDeviceSynchronize());
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

// The speed of light is the time to move the bytes and do nothing else: within the card, and from the host.
void print_throughput(const Inspector& inspector, const std::vector<const uint16_t*>& frames,
                      const std::deque<Station>& stations) {
  // `correct` reads three 16-bit images and writes one; `mark_defects` reads two, and writes a byte.
  constexpr size_t kBytesPerPixel = 13;
  const size_t pixels = stations[0].raw.pixels().height() * stations[0].raw.pixels().width();
  const auto each_frame = [&](auto work) {
    return microseconds([&] {
      for (size_t i = 0; i < frames.size(); ++i) work(frames[i], stations[i % stations.size()]);
    });
  };
  const auto print_row = [&](const char* name, double total, double light) {
    const double count = double(frames.size());
    std::printf("%-14s %8.1f us a frame, %7.2f Gpixel/s; speed of light %8.1f us: %.0f%%\n", name, total / count,
                1e-3 * count * double(pixels) / total, light / count, 100 * light / total);
  };
  const size_t half = pixels * kBytesPerPixel / 2;
  const DeviceArray<char> from(half), to(half);
  const auto copy = [&](const uint16_t*, const Station&) {
    check(cudaMemcpyAsync(to.data(), from.data(), half, cudaMemcpyDeviceToDevice, stations[0].stream));
  };
  each_frame(copy);
  print_row("kernels alone", each_frame([&](const uint16_t*, const Station& station) { inspector.inspect(station); }),
            each_frame(copy));
  print_row(
      "with copies", microseconds([&] { inspector.inspect_all(frames, stations); }),
      each_frame([](const uint16_t* frame, const Station& station) { station.raw.upload(frame, station.stream); }));
}

int inspect_made_up_boards() {
#ifdef TILE2CU_ON_CPU
  constexpr int kHeight = 104, kWidth = 250, kFrames = 3;
  constexpr bool kIsTimed = false;
#else
  constexpr int kHeight = 4096, kWidth = 4096, kFrames = 60;
  constexpr bool kIsTimed = true;
#endif
  const Inspector inspector({boards::blank(kHeight, kWidth, 0), boards::blank(kHeight, kWidth, 200)},
                            boards::photograph(kHeight, kWidth, {}), kDefaultThreshold);
  const std::vector<boards::Board> samples = boards::samples();
  std::vector<Pinned<uint16_t>> photographs;
  for (const boards::Board& board : samples) {
    photographs.push_back(allocate_pinned<uint16_t>(size_t{kHeight} * kWidth));
    std::ranges::copy(boards::photograph(kHeight, kWidth, board).pixels, photographs.back().get());
  }
  std::vector<const uint16_t*> frames(kFrames);
  for (size_t i = 0; i < frames.size(); ++i) frames[i] = photographs[i % samples.size()].get();
  std::deque<Station> stations;
  for (int i = 0; i < 2; ++i) stations.emplace_back(kHeight, kWidth);

  const std::vector<Report> reports = inspector.inspect_all(frames, stations);
  std::printf("%d frames of %d x %d pixels; the first has\n", kFrames, kWidth, kHeight);
  print(reports[0]);
  for (size_t i = 0; i < frames.size(); ++i) {
    if (is_right(reports[i], samples[i % samples.size()])) continue;
    std::printf("FAIL defects: frame %zu has\n", i);
    print(reports[i]);
    return 1;
  }
  if (kIsTimed) print_throughput(inspector, frames, stations);
  std::printf("PASS defects\n");
  return 0;
}

// -1 unless the text is a number from 0 to 255.
float parse_threshold(std::string_view text) {
  float value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() && value <= 255 ? value : -1;
}

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const size_t first = !words.empty() && words[0] == "--calibration" ? 3 : 0;
  const float threshold = words.size() == first + 4 ? parse_threshold(words.back()) : kDefaultThreshold;
  if ((!words.empty() && words.size() != first + 3 && words.size() != first + 4) || threshold < 0) {
    std::fprintf(stderr,
                 "usage: defects [[--calibration DARK.png FLAT.png] REFERENCE.png SAMPLE.png MARKED.png [THRESHOLD]]\n"
                 "THRESHOLD is from 0 to 255, which stands for a file's white. By default it is %g.\n",
                 kDefaultThreshold);
    return 2;
  }
  try {
    if (words.empty()) return inspect_made_up_boards();
    std::vector<std::string> paths{words[first], words[first + 1]};
    if (first > 0) paths.insert(paths.end(), {words[1], words[2]});
    inspect_files(paths, words[first + 2], threshold);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "defects: error: %s\n", error.what());
    return 1;
  }
}

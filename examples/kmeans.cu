// Segments a photograph by k-means clustering of its colours and textures.
//
//   kmeans PHOTOGRAPH.png SEGMENTS.png [CLUSTERS]
//
// It describes each pixel by seven features, keeps the four that vary most, draws the first centroids at random, and
// assigns and updates until no pixel changes its cluster. Without arguments it segments a made-up image.
#include <tile2cu/tile.h>

#include <charconv>
#include <filesystem>
#include <numeric>

#include "image_files.h"
#include "sample_scene.h"
#include "support.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

constexpr int kColours = 3, kFeatures = kColours + 4;  // before pruning
constexpr int D = 4;                                   // after pruning
constexpr int K = 16;                                  // the most clusters
constexpr int TH = 16, TW = 64;                        // pixels in a tile
constexpr int TP = 512;                                // points in a tile
constexpr int kDefaultClusters = 5, kMostIterations = 300;
constexpr auto kRelaxed = ct::memory_order::relaxed;

template <int... N>
using Ints = ct::tile<int, ct::shape<N...>>;
template <int... N>
using Floats = ct::tile<float, ct::shape<N...>>;

template <int Columns, class T>
__tile__ auto rows_of(T* data, int rows) {
  return ct::tensor_span{data, ct::extents{rows, ct::integral_constant<Columns>{}}};
}

__tile__ auto mean_of_4x4(Floats<TH + 3, TW + 3> halo) {
  auto columns = ct::zeros<Floats<TH, TW + 3>>();
  for (int dy = 0; dy < 4; ++dy) columns += tx::window<ct::shape<TH, TW + 3>>(halo, dy, 0);
  auto sum = ct::zeros<Floats<TH, TW>>();
  for (int dx = 0; dx < 4; ++dx) sum += tx::window<ct::shape<TH, TW>>(columns, 0, dx);
  return sum / 16;
}

// The features are local means: of brightness, red against green and yellow against blue, and of the brightness's steps
// in four directions. Each has a plane of `features`, and its sum and sum of squares in `moments`.
__tile_global__ void describe(tx::span<const uint8_t, 3> photograph, int height, int width,
                              float* __restrict__ features, double* __restrict__ moments) {
  using Halo = ct::shape<TH + 5, TW + 5>;
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto pixels = tx::load_at<ct::shape<TH + 5, TW + 5, 3>, tx::border::clamp>(photograph, y - 2, x - 2, 0);
  auto channel = [&](int c) {
    return ct::element_cast<float>(ct::reshape<Halo>(tx::window<ct::shape<TH + 5, TW + 5, 1>>(pixels, 0, 0, c)));
  };
  auto red = channel(0), green = channel(1), blue = channel(2);
  auto brightness = (red + green + blue) / 3;
  auto moved = [](auto halo, int dy, int dx) { return tx::window<ct::shape<TH + 3, TW + 3>>(halo, 1 + dy, 1 + dx); };

  for (int feature = 0; feature < kFeatures; ++feature) {
    Floats<TH + 3, TW + 3> local;
    if (feature < kColours) {
      local = moved(feature == 0 ? brightness : feature == 1 ? (red - green) / 2 : (red + green) / 4 - blue / 2, 0, 0);
    } else {
      int step = feature - kColours + 5;  // the four neighbours that follow the centre of 3 x 3
      local = ct::abs(moved(brightness, step / 3 - 1, step % 3 - 1) - moved(brightness, 0, 0));
    }
    ct::tensor_span plane{features + size_t(feature) * height * width, ct::extents{height, width}};
    auto mean = ct::select(tx::inside<ct::shape<TH, TW>>(plane, y, x), mean_of_4x4(local), 0.0f);
    tx::store_at(plane, mean, y, x);
    ct::atomic_add<kRelaxed>(moments + feature, double(ct::sum(mean)));
    ct::atomic_add<kRelaxed>(moments + kFeatures + feature, double(ct::sum(mean * mean)));
  }
}

// Makes points of the D features with the largest variances.
__tile_global__ void prune(const float* __restrict__ features, const double* __restrict__ moments,
                           float* __restrict__ points, int* __restrict__ kept, int n) {
  auto feature = ct::iota<Ints<1, kFeatures>>();
  auto mean = ct::load(moments + feature) / n;
  auto [variances, chosen] = tx::top_k<D, 1>(ct::load(moments + kFeatures + feature) / n - mean * mean);
  if (ct::bid().x == 0) ct::store(kept + ct::iota<Ints<1, D>>(), chosen);
  int first = ct::bid().x * TP;
  ct::tensor_span planes{features, ct::extents{kFeatures, n}};
  tx::store_at(rows_of<D>(points, n), tx::load_gather(planes, chosen, tx::arange<TP, 0, 2>(first)), first, 0);
}

// k-means++ on a random sample: a point's chance to be the next centroid grows with its squared distance from the
// others. The winner of a race of exponential waiting times has that chance.
__tile_global__ void seed_centroids(const float* __restrict__ points, float* __restrict__ centroids, int n,
                                    int clusters, uint64_t seed) {
  auto number = ct::iota<Ints<TP, 1>>();
  auto axis = ct::iota<Ints<1, D>>();
  auto drawn = ct::element_cast<int>(tx::random_bits(seed, number) % unsigned(n));
  auto sample = tx::load_gather(rows_of<D>(points, n), drawn, axis);
  auto distance = ct::full<Floats<TP, 1>>(1e9f);
  for (int cluster = 0; cluster < clusters; ++cluster) {
    auto wait = -ct::log(tx::random_uniform(seed, number + (cluster + 1) * TP));
    auto [speed, winner] = tx::top_k<1, 0>(distance / wait);
    auto centroid = tx::gather(sample, winner, axis);
    ct::store(centroids + cluster * D + axis, centroid);
    distance = ct::min(distance, ct::sum<1>((sample - centroid) * (sample - centroid)));
  }
}

// Gives each point its nearest centroid, and counts those for which that is a change.
__tile_global__ void assign(const float* __restrict__ points, const float* __restrict__ centroids,
                            int* __restrict__ labels, int* __restrict__ changes, int n, int clusters) {
  int first = ct::bid().x * TP;
  auto chunk = tx::load_at<ct::shape<TP, D>>(rows_of<D>(points, n), first, 0);
  auto least = ct::full<Floats<TP, 1>>(INFINITY);
  auto nearest = ct::zeros<Ints<TP, 1>>();
  for (int cluster = 0; cluster < clusters; ++cluster) {
    auto offset = chunk - ct::load(centroids + cluster * D + ct::iota<Ints<1, D>>());
    auto distance = ct::sum<1>(offset * offset);
    nearest = ct::select(distance < least, cluster, nearest);
    least = ct::min(least, distance);
  }
  auto before = tx::load_at<ct::shape<TP, 1>>(rows_of<1>(labels, n), first, 0);
  auto changed = nearest != before && tx::arange<TP, 0, 2>(first) < n;
  ct::atomic_add<kRelaxed>(changes, ct::sum(ct::element_cast<int>(changed)));
  tx::store_at(rows_of<1>(labels, n), nearest, first, 0);
}

// Each block sums its points by cluster in a shared array, and adds to the totals once.
__tile_global__ void update(const float* __restrict__ points, const int* __restrict__ labels, double* __restrict__ sums,
                            int* __restrict__ counts, int n) {
  tx::shared<float, ct::shape<K, D>> block_sums;
  tx::shared<int, ct::shape<K>> block_counts;
  block_sums.store(0.0f);
  block_counts.store(0);
  int first = ct::bid().x * TP;
  auto chunk = tx::load_at<ct::shape<TP, D>>(rows_of<D>(points, n), first, 0);
  auto label = tx::load_at_or<ct::shape<TP, 1>>(rows_of<1>(labels, n), -1, first, 0);
  ct::atomic_add_masked<kRelaxed>(block_sums.data() + label * D + ct::iota<Ints<1, D>>(), chunk, label >= 0);
  ct::atomic_add_masked<kRelaxed>(block_counts.data() + label, 1, label >= 0);
  ct::atomic_add<kRelaxed>(sums + ct::iota<Ints<K, D>>(), ct::element_cast<double>(block_sums.load()));
  ct::atomic_add<kRelaxed>(counts + ct::iota<Ints<K>>(), block_counts.load());
}

// A cluster without points keeps its centroid.
__tile_global__ void recentre(const double* __restrict__ sums, const int* __restrict__ counts,
                              float* __restrict__ centroids) {
  auto element = ct::iota<Ints<K, D>>();
  auto count = ct::load(counts + ct::iota<Ints<K, 1>>());
  ct::store_masked(centroids + element, ct::element_cast<float>(ct::load(sums + element) / count), count > 0);
}

struct Clustering {
  std::vector<int> kept, labels;
  std::vector<float> features, points, centroids;
  int clusters, iterations;
  bool has_converged;
};

unsigned tiles(int length, int tile) { return (length + tile - 1) / tile; }

template <class T>
T* zeroed(const DeviceArray<T>& array, size_t size) {
  check(cudaMemset(array.data(), 0, size * sizeof(T)));
  return array.data();
}

Clustering segment(const Image& image, int clusters) {
  constexpr uint64_t kSeed = 1;
  const int height = image.height, width = image.width, n = height * width;
  const DeviceArray<uint8_t> pixels(image.pixels);
  const DeviceArray<float> features(size_t(n) * kFeatures), points(size_t(n) * D), centroids(std::vector<float>(K * D));
  const DeviceArray<double> moments(2 * kFeatures), sums(K * D);
  const DeviceArray<int> kept(D), labels(std::vector<int>(n, -1)), counts(K), changes(1);

  describe<<<dim3(tiles(width, TW), tiles(height, TH)), 1>>>(
      tx::span<const uint8_t, 3>{pixels.data(), height, width, 3}, height, width, features.data(),
      zeroed(moments, 2 * kFeatures));
  prune<<<tiles(n, TP), 1>>>(features.data(), moments.data(), points.data(), kept.data(), n);
  seed_centroids<<<1, 1>>>(points.data(), centroids.data(), n, clusters, kSeed);
  for (int iteration = 1;; ++iteration) {
    assign<<<tiles(n, TP), 1>>>(points.data(), centroids.data(), labels.data(), zeroed(changes, 1), n, clusters);
    const bool has_converged = changes.read()[0] == 0;
    if (has_converged || iteration == kMostIterations)
      return {kept.read(),      labels.read(), features.read(), points.read(),
              centroids.read(), clusters,      iteration,       has_converged};
    update<<<tiles(n, TP), 1>>>(points.data(), labels.data(), zeroed(sums, K * D), zeroed(counts, K), n);
    recentre<<<1, 1>>>(sums.data(), counts.data(), centroids.data());
  }
}

Clustering segment_file(const std::string& photograph_path, const std::string& segments_path, int clusters) {
  constexpr const char* kNames[kFeatures] = {"brightness",      "red-green",  "yellow-blue",     "steps right",
                                             "steps down-left", "steps down", "steps down-right"};
  constexpr uint32_t kPalette[K] = {0x3B75AF, 0xEF8636, 0x519E3E, 0xC53A32, 0x8D69B8, 0x84584E, 0xD57DBE, 0x7F7F7F,
                                    0xBCBD45, 0x58BBCC, 0x1B2A49, 0xFFE08A, 0xB5E2A0, 0xF7B6B0, 0xFFFFFF, 0x000000};
  Image image = read_png(photograph_path, 3);
  if (std::error_code absent; std::filesystem::equivalent(photograph_path, segments_path, absent))
    throw std::runtime_error("will not overwrite " + photograph_path);
  Clustering found = segment(image, clusters);
  for (size_t i = 0; i < image.pixels.size(); ++i)
    image.pixels[i] = uint8_t(kPalette[found.labels[i / 3]] >> (16 - i % 3 * 8));
  write_png(segments_path, image);
  for (int d = 0; d < D; ++d) std::printf("%s%s", d == 0 ? "kept features: " : ", ", kNames[found.kept[d]]);
  std::printf("\n%s after %d iterations\nwrote %s\n", found.has_converged ? "converged" : "stopped", found.iterations,
              segments_path.c_str());
  return found;
}

// Whether the points are made of the features that vary most.
bool is_pruned_well(const Clustering& found) {
  const size_t n = found.labels.size();
  std::array<double, kFeatures> variances{};
  for (int feature = 0; feature < kFeatures; ++feature) {
    const auto plane = std::span(found.features).subspan(feature * n, n);
    const double mean = std::accumulate(plane.begin(), plane.end(), 0.0) / double(n);
    for (const float value : plane) variances.at(feature) += (value - mean) * (value - mean);
  }
  for (const int feature : found.kept) {
    if (std::ranges::max_element(variances) - variances.begin() != feature) return false;
    variances.at(feature) = -1;
  }
  for (size_t i = 0; i < n * D; ++i) {
    if (found.points[i] != found.features[found.kept[i % D] * n + i / D]) return false;
  }
  return true;
}

// Whether each point has its nearest centroid, and each centroid is the mean of its points.
bool is_settled(const Clustering& found) {
  constexpr double kRounding = 1e-2;
  std::array<double, K * D> offsets{};
  for (size_t i = 0; i < found.labels.size(); ++i) {
    const auto offset = [&](int cluster, int d) {
      return double(found.points[i * D + d]) - found.centroids[cluster * D + d];
    };
    std::vector<double> distances(found.clusters);
    for (int j = 0; j < found.clusters * D; ++j) distances[j / D] += std::pow(offset(j / D, j % D), 2);
    const int label = found.labels[i];
    if (distances[label] > std::ranges::min(distances) + kRounding) return false;
    for (int d = 0; d < D; ++d) offsets.at(label * D + d) += offset(label, d);
  }
  for (int j = 0; j < K * D; ++j) {
    if (std::abs(offsets.at(j)) > kRounding * double(std::ranges::count(found.labels, j / D))) return false;
  }
  return found.has_converged;
}

// Whether each region of the scene is mostly one cluster of its own. The features blur the borders.
bool finds_the_regions(const Clustering& found) {
  std::array<std::array<int, K>, scene::kRegions> overlaps{};
  for (int i = 0; i < scene::kHeight * scene::kWidth; ++i)
    ++overlaps.at(scene::region_at(i / scene::kWidth, i % scene::kWidth)).at(found.labels[i]);
  std::array<bool, K> is_taken{};
  return std::ranges::all_of(overlaps, [&](const auto& overlap) {
    const auto most = std::ranges::max_element(overlap);
    return *most > 0.9 * std::accumulate(overlap.begin(), overlap.end(), 0) &&
           !std::exchange(is_taken.at(most - overlap.begin()), true);
  });
}

int segment_made_up_scene() {
  const std::string folder = make_temporary_folder("kmeans"), photograph = folder + "/photograph.png";
  write_png(photograph, scene::photograph());
  std::printf("made %s\n", photograph.c_str());
  const Clustering found = segment_file(photograph, folder + "/segments.png", scene::kRegions);
  const char* fault = !is_pruned_well(found)      ? "the wrong features were kept"
                      : !is_settled(found)        ? "the clusters have not settled"
                      : !finds_the_regions(found) ? "the clusters are not the regions"
                                                  : nullptr;
  fault ? std::printf("FAIL kmeans: %s\n", fault) : std::printf("PASS kmeans\n");
  return fault ? 1 : 0;
}

// 0 unless the text is a number from 1 to K.
int parse_clusters(std::string_view text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() && value >= 1 && value <= K ? value : 0;
}

int main(int argc, char** argv) {
  const int clusters = argc == 4 ? parse_clusters(argv[3]) : kDefaultClusters;
  if ((argc != 1 && argc != 3 && argc != 4) || clusters == 0) {
    std::fprintf(stderr,
                 "usage: kmeans [PHOTOGRAPH.png SEGMENTS.png [CLUSTERS]]\n"
                 "CLUSTERS is from 1 to %d, by default %d.\n",
                 K, kDefaultClusters);
    return 2;
  }
  try {
    if (argc == 1) return segment_made_up_scene();
    segment_file(argv[1], argv[2], clusters);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "kmeans: error: %s\n", error.what());
    return 1;
  }
}

// Reading and writing PNG files, with the stb library (Debian's libstb-dev).
#pragma once

#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#define STBI_ONLY_PNG
#define STBI_NO_SIMD
#define STBI_NO_LINEAR
#define STBI_FAILURE_USERMSG
#define STBI_MAX_DIMENSIONS 16384
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

template <class Level>
struct ImageOf {
  int height = 0, width = 0, channels = 1;
  std::vector<Level> pixels;
};

using Image = ImageOf<uint8_t>;
using Image16 = ImageOf<uint16_t>;

inline std::string make_temporary_folder(const std::string& stem) {
  std::string folder = (std::filesystem::temp_directory_path() / (stem + "-XXXXXX")).string();
  if (!mkdtemp(folder.data())) throw std::runtime_error("cannot make " + folder + ": " + std::strerror(errno));
  return folder;
}

inline std::vector<uint8_t> read_bytes(const std::string& path) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (error) throw std::runtime_error("cannot read " + path + ": " + error.message());
  if (size > INT_MAX) throw std::runtime_error("cannot read " + path + ": it is larger than 2 GiB");
  std::vector<uint8_t> bytes(size);
  if (!std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(bytes.data()), std::streamsize(size))) {
    throw std::runtime_error("cannot read " + path + ": " + std::strerror(errno));
  }
  return bytes;
}

// stb skips a PNG file's checksums, so damage to the file would be reported as defects of the part.
// After the signature, each chunk is a length, a name, the data, and the CRC-32 of the name and the data.
inline bool is_intact(std::span<const uint8_t> png) {
  const auto word = [&](size_t at) {
    return uint32_t(png[at] << 24 | png[at + 1] << 16 | png[at + 2] << 8 | png[at + 3]);
  };
  for (size_t chunk = 8; chunk + 12 <= png.size();) {
    const size_t length = word(chunk), end = chunk + 8 + length;
    if (end + 4 > png.size()) return false;
    uint32_t crc = ~0u;
    for (const uint8_t byte : png.subspan(chunk + 4, length + 4)) {
      crc ^= byte;
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc & 1 ? 0xEDB88320 : 0);
    }
    if (~crc != word(end)) return false;
    if (std::memcmp(&png[chunk + 4], "IEND", 4) == 0) return true;
    chunk = end + 4;
  }
  return false;
}

// Any file becomes gray with 1 channel, or RGB with 3. Its levels are scaled to 8 or 16 bits.
template <class Level = uint8_t>
ImageOf<Level> read_png(const std::string& path, int channels) {
  const auto refusal = [&](const std::string& reason) {
    return std::runtime_error("cannot read " + path + ": " + reason);
  };
  const std::vector<uint8_t> bytes = read_bytes(path);
  if (bytes.size() < 4 || std::memcmp(&bytes[1], "PNG", 3) != 0) throw refusal("it is not a PNG file");
  if (!is_intact(bytes)) throw refusal("it is damaged or cut short");
  ImageOf<Level> image;
  image.channels = channels;
  const auto decode = std::get<sizeof(Level) - 1>(std::pair(&stbi_load_from_memory, &stbi_load_16_from_memory));
  Level* pixels = decode(bytes.data(), int(bytes.size()), &image.width, &image.height, nullptr, channels);
  if (!pixels) throw refusal(stbi_failure_reason() ? stbi_failure_reason() : "Corrupt PNG");
  image.pixels.assign(pixels, pixels + size_t(image.height) * image.width * channels);
  stbi_image_free(pixels);
  return image;
}

// Through a stream of our own, since stb does not notice a full disk.
inline void write_png(const std::string& path, const Image& image) {
  std::ofstream file(path, std::ios::binary);
  const auto append = [](void* stream, void* bytes, int size) {
    static_cast<std::ofstream*>(stream)->write(static_cast<const char*>(bytes), size);
  };
  if (!file ||
      !stbi_write_png_to_func(append, &file, image.width, image.height, image.channels, image.pixels.data(), 0) ||
      !file.flush()) {
    throw std::runtime_error("cannot write " + path + ": " + std::strerror(errno));
  }
}

#pragma once

#include <cstdint>
#include <utility>

namespace forgecore {

/// SplitMix64, with our own draws because those of <random> differ between standard libraries.
///
/// Each task (a tree, a particle) takes its own `stream`, so no result depends on which thread ran it.
class Random {
 public:
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0) : state_(mix(mix(seed) + stream)) {}

  std::uint64_t next() { return mix(state_ += 0x9e3779b97f4a7c15); }

  /// In [0, n), for n below 2^31; the bias is under n / 2^32.
  std::int32_t below(std::int64_t n) { return static_cast<std::int32_t>((next() >> 32) * n >> 32); }

  /// In [0, 1).
  float uniform() { return unit(next() >> 40); }

  float uniform(float low, float high) { return low + (high - low) * uniform(); }

  /// Two independent draws in [0, 1) for the price of one.
  std::pair<float, float> uniform_pair() {
    const std::uint64_t bits = next();
    return {unit(bits >> 40), unit(bits & 0xffffff)};
  }

 private:
  static float unit(std::uint64_t bits24) { return static_cast<float>(static_cast<std::int32_t>(bits24)) * 0x1p-24f; }

  static std::uint64_t mix(std::uint64_t z) {
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }

  std::uint64_t state_;
};

}  // namespace forgecore

#pragma once

#include <functional>
#include <span>

#include "base/thread_pool.hpp"

namespace forgecore::fnt {

struct SwarmOptions {
  Index particles, iterations;
  float first_inertia, last_inertia;  ///< ω falls evenly from one to the other
  float pull;                         ///< c₁ and c₂
  float max_speed;
  /// One particle starts at the given point. The others start within `spread` of it or, if that is 0, in [-1, 1].
  float spread;
};

/// Called from several workers at once. NaN ranks last.
using Objective = std::function<float(std::span<const float> position, int worker)>;

/// Particle swarm optimisation. Moves `position` to the lowest point found, and returns the objective there.
///
/// Each particle has its own random stream and sees the swarm's best of the iteration before, so the result does not
/// depend on the number of threads.
float minimise(std::span<float> position, const Objective& objective, const SwarmOptions& options, std::uint64_t seed,
               ThreadPool& pool);

}  // namespace forgecore::fnt

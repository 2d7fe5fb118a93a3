#include "fnt/swarm.hpp"

#include <algorithm>
#include <limits>

#include "base/random.hpp"

namespace forgecore::fnt {
namespace {

struct alignas(64) Particle {
  Random random;
  std::span<float> position, velocity, best;
  float best_value = std::numeric_limits<float>::infinity();

  void move(std::span<const float> swarm_best, float inertia, const SwarmOptions& options) {
    Random draws = random;
    const float pull = options.pull, limit = options.max_speed;
    for (std::size_t i = 0; i < position.size(); ++i) {
      const auto [cognitive, social] = draws.uniform_pair();
      const float attraction = cognitive * (best[i] - position[i]) + social * (swarm_best[i] - position[i]);
      velocity[i] = std::min(std::max(inertia * velocity[i] + pull * attraction, -limit), limit);
      position[i] += velocity[i];
    }
    random = draws;
  }
};

}  // namespace

float minimise(std::span<float> position, const Objective& objective, const SwarmOptions& options, std::uint64_t seed,
               ThreadPool& pool) {
  require(options.particles > 0, "particles must be at least 1.");
  const std::size_t size = position.size();
  std::vector<float> storage(3 * size * options.particles);
  std::vector<Particle> particles;
  for (Index k = 0; k < options.particles; ++k) {
    const auto part = [&](Index i) { return std::span(storage).subspan((3 * k + i) * size, size); };
    Particle& particle = particles.emplace_back(Particle{Random(seed, k), part(0), part(1), part(2)});
    for (std::size_t i = 0; i < size; ++i) {
      const float offset = k == 0 ? 0 : particle.random.uniform(-1, 1);
      particle.best[i] = particle.position[i] =
          k == 0 || options.spread > 0 ? position[i] + options.spread * offset : offset;
    }
  }

  float best_value = 0;
  for (Index iteration = 0; iteration <= options.iterations; ++iteration) {
    const float progress = static_cast<float>(iteration - 1) / std::max<Index>(options.iterations - 1, 1);
    const float inertia = options.first_inertia + progress * (options.last_inertia - options.first_inertia);
    pool.parallel_static(options.particles, [&](Index k, int worker) {
      Particle& particle = particles[k];
      if (iteration > 0) particle.move(position, inertia, options);
      if (const float value = objective(particle.position, worker); value < particle.best_value) {
        particle.best_value = value;
        std::ranges::copy(particle.position, particle.best.begin());
      }
    });
    const Particle& best_particle = *std::ranges::min_element(particles, {}, &Particle::best_value);
    std::ranges::copy(best_particle.best, position.begin());
    best_value = best_particle.best_value;
  }
  return best_value;
}

}  // namespace forgecore::fnt

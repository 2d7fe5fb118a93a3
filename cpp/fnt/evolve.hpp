#pragma once

#include "fnt/grammar.hpp"
#include "fnt/swarm.hpp"

namespace forgecore::fnt {

struct SearchOptions {
  Index rounds, population, generations;
  float crossover, mutation;  ///< probabilities for each offspring
  float penalty;              ///< added to the error for each unit of squared weight
  SwarmOptions swarm;
};

/// What the trees are to learn. Tree t has row t of `weight` and `candidates`, and row t % `target.rows` of `target`.
struct Tasks {
  MatrixView<const float> target, weight;  ///< for each padded sample; targets in [0, 1], weights that add up to 1
  MatrixView<const Candidate> candidates;  ///< may have no columns
  /// For each row of `target`, the `min_weight` of its trees' `Subsample`. If empty, trees use all samples.
  std::span<const float> min_weights;
};

/// The tasks are divided equally among the forests, in order.
struct Forest {
  Grammar grammar;
  std::uint64_t seed;
};

/// Evolves a tree for each task. A round is grammar-guided genetic programming on the structure, then a particle swarm
/// on the best tree's parameters. Fitness is the weighted mean squared error plus the penalty.
///
/// The work is parallel over trees or, with few trees for the threads, over individuals. Both give the same result.
std::vector<Tree> evolve(Columns x, const Tasks& tasks, std::span<const Forest> forests, const SearchOptions& options,
                         ThreadPool& pool);

}  // namespace forgecore::fnt

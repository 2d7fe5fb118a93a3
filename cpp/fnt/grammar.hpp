#pragma once

#include "base/random.hpp"
#include "fnt/tree.hpp"

namespace forgecore::fnt {

/// A candidate column for a leaf, and its correlation with what the tree should learn.
struct Candidate {
  std::int32_t column;
  float score;
};

/// Start → Neuron;  Neuron → +m(Expr, ..., Expr) with m in `arities`;  Expr → Neuron | leaf.
///
/// Every operation turns valid trees into a valid tree with at most `max_depth` levels of neurons.
struct Grammar {
  std::span<const std::int32_t> arities;
  int max_depth;
  float leaf_probability;
  Neuron neuron;
  Index n_columns;
  /// By descending |score|. With candidates, leaves favour the first ones and new weights take their scores' signs.
  /// Without, leaves are uniform over all columns and weights over [-1, 1].
  std::span<const Candidate> candidates;

  /// Throws unless the grammar can make a tree.
  void check() const;
  void grow(Tree& tree, Random& random) const;
  /// Replaces a subtree below the root by one of `donor`'s. If that would be too deep, does nothing and returns false.
  bool crossover(Tree& tree, const Tree& donor, Random& random) const;
  /// Redraws a leaf (1/2), or replaces a subtree by a neuron over leaves (1/4) or by a leaf (1/4).
  void mutate(Tree& tree, Random& random) const;

 private:
  Node draw_leaf(int depth, Random& random) const;
  Node draw_neuron(int depth, Random& random) const;
  int draw_arity(Random& random) const { return arities[random.below(std::ssize(arities))]; }
  void append_neuron(Tree& tree, int depth, Random& random) const;
};

}  // namespace forgecore::fnt

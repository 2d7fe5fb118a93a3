#include "fnt/grammar.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

namespace forgecore::fnt {
namespace {

Index draw_below_root(const Tree& tree, Random& random) { return 1 + random.below(std::ssize(tree) - 1); }

/// Makes the subtree under `node` take `size` nodes, and returns them for the caller to fill.
std::span<Node> resize_subtree(Tree& tree, Index node, Index size) {
  const Index old_size = subtree_end(tree, node) - node;
  if (size > old_size) {
    tree.insert(tree.begin() + node, size - old_size, Node{});
  } else {
    tree.erase(tree.begin() + node + size, tree.begin() + node + old_size);
  }
  return std::span(tree).subspan(node, size);
}

}  // namespace

Node Grammar::draw_leaf(int depth, Random& random) const {
  if (candidates.empty()) return {random.below(n_columns), depth, random.uniform(-1, 1), 0, 0};
  const float u = random.uniform();
  const Candidate& chosen = candidates[static_cast<Index>(double{u} * u * std::ssize(candidates))];
  return {chosen.column, depth, std::copysign(random.uniform(0, 0.7f), chosen.score), 0, 0};
}

Node Grammar::draw_neuron(int depth, Random& random) const {
  const float weight = depth == 0 ? 1 : candidates.empty() ? random.uniform(-1, 1) : random.uniform(0.5, 1.5);
  if (neuron == Neuron::gaussian) return {-1, depth, weight, -random.uniform(), random.uniform()};
  return {-1, depth, weight, candidates.empty() ? random.uniform(-1, 1) : 0, 0};
}

void Grammar::append_neuron(Tree& tree, int depth, Random& random) const {
  tree.push_back(draw_neuron(depth, random));
  for (int children = draw_arity(random); children > 0; --children) {
    if (depth + 1 == max_depth || random.uniform() < leaf_probability) {
      tree.push_back(draw_leaf(depth + 1, random));
    } else {
      append_neuron(tree, depth + 1, random);
    }
  }
}

void Grammar::check() const {
  require(!arities.empty() && std::ranges::min(arities) > 0, "arities must be non-empty, and each at least 1.");
  if (max_depth < 1 || max_depth > depth_limit) {
    throw std::invalid_argument("max_depth must be from 1 to " + std::to_string(depth_limit) + ", got " +
                                std::to_string(max_depth) + ".");
  }
}

void Grammar::grow(Tree& tree, Random& random) const {
  tree.clear();
  append_neuron(tree, 0, random);
}

bool Grammar::crossover(Tree& tree, const Tree& donor, Random& random) const {
  const Index node = draw_below_root(tree, random), from = draw_below_root(donor, random);
  const auto subtree = std::span(donor).subspan(from, subtree_end(donor, from) - from);
  const int shift = tree[node].depth - donor[from].depth;
  if (std::ranges::max(subtree, {}, &Node::depth).depth + shift > max_depth) return false;
  std::ranges::transform(subtree, resize_subtree(tree, node, std::ssize(subtree)).begin(), [shift](Node moved) {
    moved.depth += shift;
    return moved;
  });
  return true;
}

void Grammar::mutate(Tree& tree, Random& random) const {
  const int kind = random.below(4);
  Index node = draw_below_root(tree, random);
  while (kind < 2 && tree[node].column < 0) node = draw_below_root(tree, random);
  const int depth = tree[node].depth;
  const bool new_neuron = kind == 2 && depth < max_depth;
  const auto nodes = resize_subtree(tree, node, new_neuron ? 1 + draw_arity(random) : 1);
  if (new_neuron) nodes[0] = draw_neuron(depth, random);
  for (Node& leaf : nodes.subspan(new_neuron)) leaf = draw_leaf(depth + new_neuron, random);
}

}  // namespace forgecore::fnt

#pragma once

#include <cstdint>

#include "base/isa.hpp"
#include "base/views.hpp"

namespace forgecore::fnt {

inline constexpr int depth_limit = 8;
/// Each column of the data is padded to a multiple of this many samples.
inline constexpr Index row_multiple = 16;
/// Columns are correlated with this many contrasts at a time.
inline constexpr Index contrast_block = 64;

/// Outputs are clipped to this distance from 0 and 1 before they become logits.
inline constexpr float logit_clip = 0.001f;

/// What a neuron makes of z, the weighted sum of its children plus its bias.
enum class Neuron {
  sigmoid,   ///< 1 / (1 + exp(-z))
  gaussian,  ///< exp(-(z / width)²), with |width| at least 0.001
  tanh,      ///< tanh(z), a sigmoid centred on zero; the root, whose output must lie in [0, 1], stays a sigmoid
};

/// A tree is an array of nodes in prefix order, so a subtree is a slice: a node and the deeper ones that follow it.
struct Node {
  std::int32_t column;  ///< the input that a leaf returns; -1 for a neuron
  std::int32_t depth;   ///< 0 for the root
  float weight;         ///< on the edge to the parent
  float bias, width;
};

struct TreeView {
  const Node* nodes;
  Index size;
  Neuron neuron;
};

/// (columns, padded samples). A tree touches only the columns that its leaves name.
using Columns = MatrixView<const float>;

/// No kernel allocates, and a sample's output does not depend on its position.
struct Kernels {
  void (*evaluate)(TreeView tree, Columns x, float* out);
  /// sums += weights × outputs or, with `in_logits`, their logits.
  void (*add_votes)(const float* outputs, const float* weights, bool in_logits, Index size, float* sums);
  /// Σ weight × (target - output)².
  float (*squared_error)(TreeView tree, Columns x, const float* target, const float* weight);
  /// out (x.rows, contrast_block) = x contrasts. `x.rows` is a multiple of 8.
  void (*correlate)(Columns x, const float* contrasts, float* out);
};

FORGECORE_DECLARE_KERNELS(Kernels)

}  // namespace forgecore::fnt

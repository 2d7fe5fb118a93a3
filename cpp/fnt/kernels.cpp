#include "fnt/kernels.hpp"

#include "base/tiles.hpp"

namespace forgecore::fnt {
namespace {

/// The limit keeps results and their products finite and normal, whatever weights evolve.
FORGECORE_INLINE Floats bounded_exp(Floats z) { return xsimd::exp(xsimd::clip(z, Floats(-30.f), Floats(30.f))); }

template <Neuron neuron>
FORGECORE_INLINE Floats activate(Floats z, float width) {
  if constexpr (neuron == Neuron::gaussian) {
    const Floats squared_width = xsimd::max(Floats(width * width), Floats(1e-6f));
    return bounded_exp(-divide(z * z, squared_width));
  } else if constexpr (neuron == Neuron::tanh) {
    return divide(Floats(2.f), Floats(1.f) + bounded_exp(z * -2.f)) - 1.f;
  } else {
    return divide(Floats(1.f), Floats(1.f) + bounded_exp(-z));
  }
}

/// Calls `finish(row, z)` with the root's net input for each vector of samples. Nodes are swept from last to first over
/// a tile of samples: sum[d] gathers the children, at depth d, of the next neuron to come.
template <Neuron neuron, class Finish>
FORGECORE_INLINE void sweep(TreeView tree, Columns x, Finish finish) {
  for_column_tiles<4>(x.cols, [&]<class V, int Vectors>(V, Count<Vectors>, Index row) {
    if constexpr (std::is_same_v<V, Floats>) {  // the padding leaves no narrow tile
      Floats sum[depth_limit + 2][Vectors];
      int started = 0;  // a bit for each depth whose sum is in use
      for (const Node* node = tree.nodes + tree.size - 1; node > tree.nodes; --node) {
        const int depth = node->depth;
        Floats value[Vectors];
        if (node->column >= 0) {
          const float* column = x.data + node->column * x.cols + row;
          for (int v = 0; v < Vectors; ++v) value[v] = load<Floats>(column + v * lanes);
        } else {
          FORGECORE_UNROLL
          for (int v = 0; v < Vectors; ++v) value[v] = activate<neuron>(sum[depth + 1][v] + node->bias, node->width);
          started &= ~(2 << depth);
        }
        const Floats weight(node->weight);
        if (started >> depth & 1) {
          for (int v = 0; v < Vectors; ++v) sum[depth][v] = xsimd::fma(weight, value[v], sum[depth][v]);
        } else {
          for (int v = 0; v < Vectors; ++v) sum[depth][v] = weight * value[v];
        }
        started |= 1 << depth;
      }
      FORGECORE_UNROLL
      for (int v = 0; v < Vectors; ++v) finish(row + v * lanes, sum[1][v] + tree.nodes->bias);
    }
  });
}

template <class Finish>
FORGECORE_INLINE void for_each_output(TreeView tree, Columns x, Finish finish) {
  const auto finish_gaussian = [&](Index row, Floats z) {
    finish(row, activate<Neuron::gaussian>(z, tree.nodes->width));
  };
  const auto finish_sigmoid = [&](Index row, Floats z) { finish(row, activate<Neuron::sigmoid>(z, 0)); };
  if (tree.neuron == Neuron::gaussian) return sweep<Neuron::gaussian>(tree, x, finish_gaussian);
  tree.neuron == Neuron::tanh ? sweep<Neuron::tanh>(tree, x, finish_sigmoid)
                              : sweep<Neuron::sigmoid>(tree, x, finish_sigmoid);
}

void evaluate(TreeView tree, Columns x, float* out) {
  for_each_output(tree, x, [=](Index row, Floats output) { output.store_unaligned(out + row); });
}

void add_votes(const float* outputs, const float* weights, bool in_logits, Index size, float* sums) {
  for (Index i = 0; i < size; i += lanes) {
    Floats vote = load<Floats>(outputs + i);
    if (in_logits) {
      vote = xsimd::clip(vote, Floats(logit_clip), Floats(1 - logit_clip));
      vote = xsimd::log(divide(vote, 1.f - vote));
    }
    xsimd::fma(vote, load<Floats>(weights + i), load<Floats>(sums + i)).store_unaligned(sums + i);
  }
}

float squared_error(TreeView tree, Columns x, const float* target, const float* weight) {
  Floats sum(0.f);
  for_each_output(tree, x, [&](Index row, Floats output) {
    const Floats error = load<Floats>(target + row) - output;
    sum = xsimd::fma(error * error, load<Floats>(weight + row), sum);
  });
  return xsimd::reduce_add(sum);
}

void correlate(Columns x, const float* contrasts, float* out) {
  multiply(x.data, x.cols, 1, contrasts, x.rows, x.cols, contrast_block,
           [=](Index i, auto sum) { sum.store_unaligned(out + i); });
}

}  // namespace

constinit const Kernels FORGECORE_ISA{evaluate, add_votes, squared_error, correlate};

}  // namespace forgecore::fnt

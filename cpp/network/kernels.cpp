#include "network/kernels.hpp"

#include <cstring>

#include "base/tiles.hpp"

namespace forgecore::network {
namespace {

/// `step` in registers, so that stores to the weights cannot alias it.
struct Adam {
  Floats beta1, beta2, rate, epsilon;

  explicit Adam(const AdamStep& step) : beta1(step.beta1), beta2(step.beta2), rate(step.rate), epsilon(step.epsilon) {}

  FORGECORE_INLINE void update(Trainable p, Index i, Floats gradient) const {
    const Floats mean = xsimd::fma(beta1, load<Floats>(p.mean + i), gradient);
    const Floats square = xsimd::fma(beta2, load<Floats>(p.square + i), gradient * gradient);
    mean.store_unaligned(p.mean + i);
    square.store_unaligned(p.square + i);
    xsimd::fnma(rate, divide(mean, root(square) + epsilon), load<Floats>(p.value + i)).store_unaligned(p.value + i);
  }
};

/// Copies between `row_count` rows of `count` values, `get_row(k)`, and a batch (count, width). Const rows are the
/// source, and others the destination. `row_count` is `width` for a source, and at most `width` for a destination.
template <class GetRow, class T>
FORGECORE_INLINE void transpose_rows(GetRow get_row, Index row_count, Index count, T* batch, Index width) {
  using V = NarrowFloats;
  constexpr int n = V::size;
  constexpr bool is_to_rows = std::is_const_v<T>;
  const Index tiled_count = count / n * n;
  for (Index k = 0; k < row_count; k += n) {
    for (Index i = 0; i < tiled_count; i += n) {
      V tile[n];
      FORGECORE_UNROLL
      for (int r = 0; r < n; ++r) tile[r] = load<V>(is_to_rows ? batch + (i + r) * width + k : get_row(k + r) + i);
      xsimd::transpose(tile, tile + n);
      FORGECORE_UNROLL
      for (int r = 0; r < n; ++r) {
        if constexpr (!is_to_rows) {
          tile[r].store_unaligned(batch + (i + r) * width + k);
        } else if (k + r < row_count) {
          tile[r].store_unaligned(get_row(k + r) + i);
        }
      }
    }
  }
  for (Index i = tiled_count; i < count; ++i) {
    for (Index k = 0; k < row_count; ++k) {
      if constexpr (is_to_rows) {
        get_row(k)[i] = batch[i * width + k];
      } else {
        batch[i * width + k] = get_row(k)[i];
      }
    }
  }
}

void interleave(const float* const* rows, Index width, Index first, Index count, float* out) {
  transpose_rows([=](Index k) { return rows[k] + first; }, width, count, out, width);
}

void deinterleave(const float* in, Index width, Index count, Index n_rows, float* rows) {
  transpose_rows([=](Index k) { return rows + k * count; }, n_rows, count, in, width);
}

void transpose(const float* in, Index n_rows, Index n_columns, float* out) {
  transpose_rows([=](Index k) { return in + k * n_columns; }, n_rows, n_columns, out, n_rows);
}

void masked_forward(EdgesView edges, const float* weight, const float* bias, Index begin, Index end, const float* x,
                    Index width, float floor, float* out) {
  for_column_tiles<4>(width, [=]<class V, int Vectors>(V, Count<Vectors>, Index column) {
    for (Index v = begin, e = edges.start[begin]; v < end; ++v) {
      V sum[Vectors];
      for (V& part : sum) part = bias[v];
      for (const Index last = edges.start[v + 1]; e < last; ++e) {
        const float* in = x + edges.source[e] * width + column;
        for (int c = 0; c < Vectors; ++c) sum[c] = xsimd::fma(V(weight[e]), load<V>(in + c * V::size), sum[c]);
      }
      for (int c = 0; c < Vectors; ++c) {
        xsimd::max(V(floor), sum[c]).store_unaligned(out + (v - begin) * width + column + c * V::size);
      }
    }
  });
}

/// out[i] = Σ over the batch of `term(V, i, column)`, for i below `n`. A vector of sums is reduced at once.
template <class Term>
FORGECORE_INLINE void sum_over_batch(Index n, Index width, float* out, Term term) {
  const auto run = [&]<class V>(V, auto columns) {
    constexpr int size = V::size;
    const auto reduce = [&](Index first, auto item) {
      V sum[size];
      FORGECORE_UNROLL
      for (int k = 0; k < size; ++k) sum[k] = term(V{}, item(first + k), 0);
      for (Index column = size; column < columns; column += size) {
        FORGECORE_UNROLL
        for (int k = 0; k < size; ++k) sum[k] += term(V{}, item(first + k), column);
      }
      sum_each(sum).store_unaligned(out + first);
    };
    Index first = 0;
    for (; first + size <= n; first += size) reduce(first, [](Index i) { return i; });
    if (first < n) reduce(first, [n](Index i) { return i < n ? i : n - 1; });
  };
  width == 8 ? run(NarrowFloats{}, Count<8>{}) : run(Floats{}, width);
}

void masked_gradient(EdgesView edges, Index begin, Index end, const float* x, const float* delta, Index width,
                     float* gradient) {
  const std::int32_t *source = edges.source + edges.start[begin], *target = edges.target + edges.start[begin];
  sum_over_batch(edges.start[end] - edges.start[begin], width, gradient, [=]<class V>(V, Index e, Index column) {
    return load<V>(x + source[e] * width + column) * load<V>(delta + (target[e] - begin) * width + column);
  });
}

void add_along_edges(const std::int32_t* from, const std::int32_t* to, const float* weight, Index n_edges,
                     const float* in, Index width, float* out) {
  for_column_tiles<2>(width, [=]<class V, int Vectors>(V, Count<Vectors>, Index column) {
    for (Index e = 0; e < n_edges; ++e) {
      const V factor(weight[e]);
      const float* term = in + from[e] * width + column;
      float* sum = out + to[e] * width + column;
      for (Index c = 0; c < Vectors * Index{V::size}; c += V::size) {
        xsimd::fma(factor, load<V>(term + c), load<V>(sum + c)).store_unaligned(sum + c);
      }
    }
  });
}

void edge_gradient(const std::int32_t* source, const std::int32_t* target, Index n_edges, const float* x,
                   const float* delta, Index width, float* gradient) {
  sum_over_batch(n_edges, width, gradient, [=]<class V>(V, Index e, Index column) {
    return load<V>(x + source[e] * width + column) * load<V>(delta + target[e] * width + column);
  });
}

void sum_batch(const float* delta, Index n_units, Index width, float* out) {
  sum_over_batch(n_units, width, out,
                 [=]<class V>(V, Index unit, Index column) { return load<V>(delta + unit * width + column); });
}

void dense_forward(const float* in, const float* weight, Index n_in, Index n_out, Index width, float* out) {
  multiply(in, 1, width, weight, width, n_in, n_out, [=](Index i, auto sum) { sum.store_unaligned(out + i); });
}

struct HalvesZipped {
  static constexpr std::uint32_t get(std::size_t i, std::size_t n) {
    return static_cast<std::uint32_t>(i / 2 + i % 2 * n / 2);
  }
};

/// `multiply` for a `b` that is half a vector wide: neighbouring lanes take two steps of the depth at once.
template <class Finish>
FORGECORE_INLINE void multiply_half_wide(const float* a, const float* b, Index n_rows, Index depth, Finish finish) {
  constexpr int rows = 8, width = lanes / 2;
  for (Index row = 0; row < n_rows; row += rows) {
    Floats sum[rows];
    FORGECORE_UNROLL
    for (Floats& part : sum) part = 0.f;
    for (Index k = 0; k < depth; k += 2) {
      const Floats factor =
          xsimd::swizzle(load<Floats>(b + k * width), xsimd::make_batch_constant<std::uint32_t, HalvesZipped>());
      FORGECORE_UNROLL
      for (int r = 0; r < rows; ++r) {
        double pair;
        std::memcpy(&pair, a + (row + r) * depth + k, sizeof pair);
        sum[r] = xsimd::fma(xsimd::bitwise_cast<float>(Doubles(pair)), factor, sum[r]);
      }
    }
    FORGECORE_UNROLL
    for (int r = 0; r < rows; r += 2) {
      const Floats first = sum[r], second = sum[r + 1];
      finish((row + r) * width,
             xsimd::shuffle(first, second, xsimd::make_batch_constant<std::uint32_t, EveryOther<0>>()) +
                 xsimd::shuffle(first, second, xsimd::make_batch_constant<std::uint32_t, EveryOther<1>>()));
    }
  }
}

void dense_backward(const float* in, const float* weight, const float* delta, Index n_in, Index n_out, Index width,
                    float scale, float* in_delta) {
  const auto finish = [=]<class V>(Index i, V sum) {
    xsimd::select(load<V>(in + i) > V(0.f), sum * V(scale), V(0.f)).store_unaligned(in_delta + i);
  };
  if (lanes > 8 && width < lanes) return multiply_half_wide(weight, delta, n_in, n_out, finish);
  multiply(weight, n_out, 1, delta, n_in, n_out, width, finish);
}

void secant_backward(const float* reference, const float* in, const float* weight, const float* delta, Index n_in,
                     Index n_out, Index width, float* in_delta) {
  multiply(weight, n_out, 1, delta, n_in, n_out, width, [=](Index i, auto sum) { sum.store_unaligned(in_delta + i); });
  const Floats zero(0.f), epsilon(1e-30f);
  for (Index i = 0; i < n_in * width; i += lanes) {
    const Floats from = load<Floats>(reference + i), to = load<Floats>(in + i);
    const Floats slope =
        divide(xsimd::max(from, zero) + xsimd::max(to, zero), xsimd::abs(from) + xsimd::abs(to) + epsilon);
    (load<Floats>(in_delta + i) * slope).store_unaligned(in_delta + i);
  }
}

void dense_update(const float* in, const float* delta_by_sample, Index n_in, Index n_out, Index width,
                  const AdamStep& step, Trainable weight) {
  const Adam adam(step);
  multiply(in, width, 1, delta_by_sample, n_in, width, n_out, [=]<class V>(Index i, V gradient) {
    // During the division, prefetch the moments a page ahead, and the weights that the next call will need.
    prefetch(weight.mean + i + 1024), prefetch(weight.square + i + 1024), prefetch(weight.value + i + n_in * n_out);
    if constexpr (std::is_same_v<V, Floats>) adam.update(weight, i, gradient);  // n_out leaves no narrow tile
  });
}

void sum_parts(const float* parts, Index n_parts, Index size, float* out) {
  for (Index i = 0; i < size; i += lanes) load<Floats>(parts + i).store_unaligned(out + i);
  for (Index part = 1; part < n_parts; ++part) {
    for (Index i = 0; i < size; i += lanes) {
      (load<Floats>(out + i) + load<Floats>(parts + part * size + i)).store_unaligned(out + i);
    }
  }
}

void adam_update(const float* gradient, Index n, const AdamStep& step, Trainable p) {
  const Adam adam(step);
  Index i = 0;
  for (; i + lanes <= n; i += lanes) adam.update(p, i, load<Floats>(gradient + i));
  // The tail goes through a copy, because what follows it belongs to another thread.
  float value[lanes] = {}, mean[lanes] = {}, square[lanes] = {}, tail[lanes] = {};
  for (Index k = 0; i + k < n; ++k) {
    value[k] = p.value[i + k], mean[k] = p.mean[i + k], square[k] = p.square[i + k], tail[k] = gradient[i + k];
  }
  adam.update({value, mean, square}, 0, load<Floats>(tail));
  for (Index k = 0; i + k < n; ++k) p.value[i + k] = value[k], p.mean[i + k] = mean[k], p.square[i + k] = square[k];
}

void sum_attributions(const float* multipliers, const float* x, Index n, double& multiplier_sum,
                      double& magnitude_sum) {
  Floats sum(0.f), magnitude(0.f);
  Index i = 0;
  for (; i + lanes <= n; i += lanes) {
    sum += load<Floats>(multipliers + i);
    magnitude += xsimd::abs(load<Floats>(multipliers + i) * load<Floats>(x + i));
  }
  multiplier_sum = xsimd::reduce_add(sum), magnitude_sum = xsimd::reduce_add(magnitude);
  for (; i < n; ++i) {
    const float attribution = multipliers[i] * x[i];
    multiplier_sum += multipliers[i];
    magnitude_sum += attribution < 0 ? -attribution : attribution;
  }
}

}  // namespace

constinit const Kernels FORGECORE_ISA{interleave,      deinterleave,  transpose,     masked_forward, masked_gradient,
                                      add_along_edges, edge_gradient, dense_forward, dense_backward, secant_backward,
                                      dense_update,    sum_batch,     sum_parts,     adam_update,    sum_attributions};

}  // namespace forgecore::network

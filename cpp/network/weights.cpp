#include "network/weights.hpp"

namespace forgecore::network {
namespace {

AlignedVector<float> copy_padded(std::span<const float> values) {
  AlignedVector<float> copy(round_up(std::ssize(values), unit_multiple));
  std::ranges::copy(values, copy.begin());
  return copy;
}

}  // namespace

Weights pad(const Mask& mask, const WeightsView<const float>& arrays) {
  require(std::ssize(arrays.edge) == mask.n_edges() && std::ssize(arrays.vertex_bias) == mask.n_vertices(),
          "The masked layer needs one weight for each edge and one bias for each vertex.");
  require(!arrays.dense_weight.empty() && arrays.dense_weight.size() == arrays.dense_bias.size(),
          "The network needs at least one dense layer, each with a bias.");
  Weights weights{copy_padded(arrays.edge), copy_padded(arrays.vertex_bias), {}, 0};
  Index n_in = mask.n_vertices();
  for (Index l = 0; l < std::ssize(arrays.dense_weight); ++l) {
    const auto weight = arrays.dense_weight[l];
    require(weight.rows == n_in && weight.cols > 0 && std::ssize(arrays.dense_bias[l]) == weight.cols,
            "Each dense weight must be (previous layer's size, bias size).");
    Dense& layer = weights.dense.emplace_back();
    layer.n_in = round_up(n_in, unit_multiple);
    layer.n_out = round_up(weight.cols, unit_multiple);
    layer.weight.resize(layer.n_in * layer.n_out);
    for (Index i = 0; i < n_in; ++i) std::copy_n(weight[i], weight.cols, &layer.weight[i * layer.n_out]);
    layer.bias = copy_padded(arrays.dense_bias[l]);
    n_in = weight.cols;
  }
  weights.output_count = n_in;
  return weights;
}

void unpad(const Weights& weights, const WeightsView<float>& arrays) {
  const auto copy = [](const auto& from, std::span<float> to) { std::copy_n(from.begin(), to.size(), to.begin()); };
  copy(weights.edge, arrays.edge);
  copy(weights.vertex_bias, arrays.vertex_bias);
  for (Index l = 0; l < std::ssize(weights.dense); ++l) {
    const Dense& layer = weights.dense[l];
    const auto weight = arrays.dense_weight[l];
    for (Index i = 0; i < weight.rows; ++i) std::copy_n(&layer.weight[i * layer.n_out], weight.cols, weight[i]);
    copy(layer.bias, arrays.dense_bias[l]);
  }
}

Weights zeros_like(const Weights& weights) {
  const auto zeros = [](const AlignedVector<float>& like) { return AlignedVector<float>(like.size()); };
  Weights result{zeros(weights.edge), zeros(weights.vertex_bias), {}, weights.output_count};
  for (const Dense& layer : weights.dense) {
    result.dense.push_back({layer.n_in, layer.n_out, zeros(layer.weight), zeros(layer.bias)});
  }
  return result;
}

}  // namespace forgecore::network

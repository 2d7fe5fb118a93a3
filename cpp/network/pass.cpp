#include "network/pass.hpp"

namespace forgecore::network {

Pass::Pass(const Mask& mask, const Weights& weights, Index width) : mask_(mask), weights_(weights), width_(width) {
  input_.emplace_back(mask.padded_vertices() * width);
  for (const Dense& layer : weights.dense) {
    input_.emplace_back(layer.n_out * width);
    delta_.emplace_back(layer.n_out * width);
    by_sample_.resize(std::max(by_sample_.size(), delta_.back().size()));
  }
  parts_.resize(n_chunks() * width * weights.dense[0].n_out);
}

void Pass::load_chunk(Index chunk, const float* const* rows, float* x) const {
  const Index begin = chunk_begin(chunk);
  kernel_.interleave(rows, width_, begin, std::min(chunk_size, mask_.n_vertices() - begin), x + begin * width_);
}

void Pass::forward_chunk(Index chunk, const float* x) {
  const Index begin = chunk_begin(chunk), end = chunk_begin(chunk + 1);
  const Dense& layer = weights_.dense[0];
  float* hidden = &input_[0][begin * width_];
  kernel_.masked_forward(mask_.edges(), weights_.edge.data(), weights_.vertex_bias.data(), begin, end, x, width_, 0,
                         hidden);
  kernel_.dense_forward(hidden, &layer.weight[begin * layer.n_out], end - begin, layer.n_out, width_,
                        &parts_[chunk * width_ * layer.n_out]);
}

void Pass::forward_head(float dropout, Random& random) {
  const Index n_layers = std::ssize(weights_.dense), width = width_;
  for (Index l = 0; l < n_layers; ++l) {
    const Dense& layer = weights_.dense[l];
    if (l == 0) {
      kernel_.sum_parts(parts_.data(), n_chunks(), width * layer.n_out, by_sample_.data());
    } else {
      kernel_.dense_forward(input(l), layer.weight.data(), layer.n_in, layer.n_out, width, by_sample_.data());
    }
    float* out = input_[l + 1].data();
    kernel_.transpose(by_sample_.data(), width, layer.n_out, out);
    for (Index unit = 0; unit < layer.n_out; ++unit) {
      const float bias = layer.bias[unit];
      for (Index k = 0; k < width; ++k) out[unit * width + k] += bias;
    }
    if (l + 1 == n_layers) break;
    const Index size = layer.n_out * width;
    const float dropout_scale = 1 / (1 - dropout);
    for (Index i = 0; i < size; ++i) out[i] = std::max(out[i], 0.f) * dropout_scale;
    if (dropout > 0) {
      for (Index i = 0; i < size; ++i) out[i] *= static_cast<float>(random.uniform() >= dropout);
    }
  }
}

void Pass::backward_head(float dropout) {
  for (Index l = std::ssize(weights_.dense) - 1; l > 0; --l) {
    const Dense& layer = weights_.dense[l];
    kernel_.dense_backward(input(l), layer.weight.data(), delta(l), layer.n_in, layer.n_out, width_, 1 / (1 - dropout),
                           delta(l - 1));
  }
}

void Pass::backward_chunk(Index chunk, float* vertex_delta) const {
  const Index begin = chunk_begin(chunk);
  const Dense& layer = weights_.dense[0];
  kernel_.dense_backward(input(0) + begin * width_, &layer.weight[begin * layer.n_out], delta_[0].data(),
                         chunk_begin(chunk + 1) - begin, layer.n_out, width_, 1, vertex_delta);
}

}  // namespace forgecore::network

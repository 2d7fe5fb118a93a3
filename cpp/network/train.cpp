#include "network/train.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "network/pass.hpp"

namespace forgecore::network {
namespace {

AdamStep make_adam_step(Index step, double learning_rate) {
  constexpr double beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8;
  const double mean_factor = (1 - beta1) / (1 - std::pow(beta1, step + 1));
  const double root_factor = std::sqrt((1 - beta2) / (1 - std::pow(beta2, step + 1)));
  return {static_cast<float>(beta1), static_cast<float>(beta2),
          static_cast<float>(learning_rate * mean_factor / root_factor), static_cast<float>(epsilon / root_factor)};
}

class Trainer {
 public:
  Trainer(const Mask& mask, Weights& weights, const TrainingData& data, const TrainOptions& options, ThreadPool& pool)
      : mask_(mask),
        weights_(weights),
        mean_(zeros_like(weights)),
        square_(zeros_like(weights)),
        data_(data),
        options_(options),
        pool_(pool),
        steps_per_epoch_(ceil_div(data.order.cols, options.batch_size)),
        pass_(mask, weights, padded_width(std::min(options.batch_size, data.order.cols))),
        random_(options.seed),
        rows_(pass_.width()) {
    for (auto& batch : batches_) batch.resize(mask.padded_vertices() * pass_.width());
    Index gradient_size = Pass::chunk_size;
    for (Index chunk = 0; chunk < pass_.n_chunks(); ++chunk) {
      gradient_size = std::max(gradient_size, get_first_edge(chunk + 1) - get_first_edge(chunk) + unit_multiple);
    }
    for (const Dense& layer : weights.dense) {
      delta_by_sample_.emplace_back(pass_.width() * layer.n_out);
      gradient_size = std::max(gradient_size, layer.n_out);
    }
    scratch_.assign(pool.size(),
                    {AlignedVector<float>(Pass::chunk_size * pass_.width()), AlignedVector<float>(gradient_size)});
  }

  std::vector<double> run() {
    std::vector<double> losses;
    double loss = 0;
    Index n_steps = data_.order.rows * steps_per_epoch_;
    // One sweep over the chunks finishes the previous step, starts this one and loads the next batch, so that the
    // largest weight matrix is read from memory once per step.
    for (Index step = -1; step <= n_steps; ++step) {
      const bool update = step > 0, forward = step >= 0 && step < n_steps, load = step + 1 < n_steps;
      if (load) set_row_pointers(step + 1);
      pool_.parallel_for(pass_.n_chunks(), [&](Index chunk, int worker) {
        const FlushSubnormals guard;
        if (update) update_chunk(chunk, get_batch(step - 1), scratch_[worker]);
        if (forward) pass_.forward_chunk(chunk, get_batch(step));
        if (load) pass_.load_chunk(chunk, rows_.data(), get_batch(step + 1));
      });
      if (!forward) continue;
      loss += train_head(step);
      if ((step + 1) % steps_per_epoch_ == 0) {
        losses.push_back(std::exchange(loss, 0) / static_cast<double>(data_.order.cols));
        if (losses.back() <= options_.target_loss) n_steps = step + 1;
      }
    }
    return losses;
  }

 private:
  struct Scratch {
    AlignedVector<float> vertex_delta, gradient;
  };

  float* get_batch(Index step) { return batches_[step % batches_.size()].data(); }
  Index get_first_edge(Index chunk) const { return mask_.edges().start[pass_.chunk_begin(chunk)]; }

  std::span<const std::int32_t> get_batch_rows(Index step) const {
    const Index first = step % steps_per_epoch_ * options_.batch_size;
    return {data_.order[step / steps_per_epoch_] + first,
            static_cast<std::size_t>(std::min(options_.batch_size, data_.order.cols - first))};
  }

  /// A short batch is padded with its last sample, whose copies get no gradient.
  void set_row_pointers(Index step) {
    const auto batch_rows = get_batch_rows(step);
    for (Index k = 0; k < pass_.width(); ++k) rows_[k] = data_.x[batch_rows[std::min(k, std::ssize(batch_rows) - 1)]];
  }

  /// The same element of the weights and of both moments.
  template <class Locate>
  Trainable select_trainable(Locate locate) {
    return {locate(weights_), locate(mean_), locate(square_)};
  }

  /// Forward, loss, backward and update for the head. Returns the batch's summed loss.
  double train_head(Index step) {
    const FlushSubnormals guard;
    pass_.forward_head(options_.dropout, random_);
    const double loss = compute_loss(get_batch_rows(step));
    pass_.backward_head(options_.dropout);

    adam_ = make_adam_step(step, options_.learning_rate);
    float* gradient = scratch_[0].gradient.data();
    for (Index l = 0; l < std::ssize(weights_.dense); ++l) {
      const Index n_in = weights_.dense[l].n_in, n_out = weights_.dense[l].n_out;
      kernel_.transpose(pass_.delta(l), n_out, pass_.width(), delta_by_sample_[l].data());
      kernel_.sum_batch(pass_.delta(l), n_out, pass_.width(), gradient);
      kernel_.adam_update(gradient, n_out, adam_, select_trainable([&](Weights& w) { return w.dense[l].bias.data(); }));
      if (l == 0) continue;  // its weights are updated chunk by chunk
      kernel_.dense_update(pass_.input(l), delta_by_sample_[l].data(), n_in, n_out, pass_.width(), adam_,
                           select_trainable([&](Weights& w) { return w.dense[l].weight.data(); }));
    }
    return loss;
  }

  /// Returns the batch's summed loss, and sets the last layer's delta to the gradient of its mean.
  double compute_loss(std::span<const std::int32_t> rows) {
    const Index width = pass_.width(), row_count = std::ssize(rows), output_count = weights_.output_count;
    float* delta = pass_.delta(std::ssize(weights_.dense) - 1);
    std::fill_n(delta, output_count * width, 0.f);
    return data_.loss.compute(loss::Batch<float>{rows,
                                                 data_.sample_weights,
                                                 {pass_.logits(), row_count, output_count, 1, width},
                                                 {delta, row_count, output_count, 1, width},
                                                 1 / static_cast<float>(row_count)});
  }

  void update_chunk(Index chunk, const float* x, Scratch& scratch) {
    const Index begin = pass_.chunk_begin(chunk), end = pass_.chunk_begin(chunk + 1), width = pass_.width();
    const Index n_out = weights_.dense[0].n_out;
    float *delta = scratch.vertex_delta.data(), *gradient = scratch.gradient.data();
    pass_.backward_chunk(chunk, delta);
    kernel_.dense_update(pass_.input(0) + begin * width, delta_by_sample_[0].data(), end - begin, n_out, width, adam_,
                         select_trainable([&](Weights& w) { return &w.dense[0].weight[begin * n_out]; }));

    kernel_.sum_batch(delta, end - begin, width, gradient);
    kernel_.adam_update(gradient, end - begin, adam_,
                        select_trainable([&](Weights& w) { return &w.vertex_bias[begin]; }));
    kernel_.masked_gradient(mask_.edges(), begin, end, x, delta, width, gradient);
    kernel_.adam_update(gradient, get_first_edge(chunk + 1) - get_first_edge(chunk), adam_,
                        select_trainable([&](Weights& w) { return w.edge.data() + get_first_edge(chunk); }));
  }

  const Kernels& kernel_ = kernels();
  const Mask& mask_;
  Weights& weights_;
  Weights mean_, square_;
  const TrainingData& data_;
  const TrainOptions& options_;
  ThreadPool& pool_;
  Index steps_per_epoch_;
  Pass pass_;
  Random random_;
  AdamStep adam_{};
  std::vector<const float*> rows_;
  std::array<AlignedVector<float>, 3> batches_;
  std::vector<AlignedVector<float>> delta_by_sample_;
  std::vector<Scratch> scratch_;
};

}  // namespace

std::vector<double> train(const Mask& mask, Weights& weights, const TrainingData& data, const TrainOptions& options,
                          ThreadPool& pool) {
  require(data.x.cols == mask.n_vertices(), "x must have one column for each vertex.");
  require(data.order.cols > 0, "order must have at least one column.");
  require(options.batch_size > 0, "batch_size must be at least 1.");
  require(options.dropout >= 0 && options.dropout < 1, "dropout must be in [0, 1).");
  data.loss.check_shape(data.x.rows, weights.output_count);
  loss::check_weights(data.sample_weights, data.x.rows);
  require_indices(std::span(data.order.data, data.order.rows * data.order.cols), data.x.rows,
                  "order must hold row indices of x.");
  return Trainer(mask, weights, data, options, pool).run();
}

}  // namespace forgecore::network

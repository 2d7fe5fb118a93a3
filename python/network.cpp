#include <optional>

#include "arrays.hpp"
#include "network/concurrent.hpp"
#include "network/explain.hpp"
#include "network/predict.hpp"

namespace forgecore::python {
namespace {

using network::Mask;

/// Layer by layer, the masked one first: weight, bias, weight, bias and so on.
using Parameters = std::vector<Array<float>>;

template <class T>
network::WeightsView<T> as_weights_view(const Parameters& parameters) {
  require(parameters.size() >= 4 && parameters.size() % 2 == 0, "Each layer needs a weight and a bias.");
  const auto flat = [&](std::size_t i) {
    return std::span<T>(const_cast<T*>(parameters[i].data()), parameters[i].size());
  };
  network::WeightsView<T> view{flat(0), flat(1), {}, {}};
  for (std::size_t i = 2; i < parameters.size(); i += 2) {
    const auto weight = as_matrix(parameters[i]);
    view.dense_weight.push_back({flat(i).data(), weight.rows, weight.cols});
    view.dense_bias.push_back(flat(i + 1));
  }
  return view;
}

Parameters empty_like(const Parameters& parameters) {
  Parameters result;
  for (const auto& array : parameters) result.emplace_back(std::vector(array.shape(), array.shape() + array.ndim()));
  return result;
}

/// The arrays of a `network::TrainingTask`, kept alive while native code reads them.
struct PythonTask {
  Mask mask;
  Parameters initial;
  Array<Index> inputs;
  Array<float> gain;
  std::optional<Array<double>> sample_weights;
  Array<std::int32_t> order;
  Array<Index> left_out_rows;
  network::TrainOptions options;
};

py::list train_networks(const std::vector<PythonTask>& python_tasks, const Data& x, const loss::Loss& loss,
                        int n_threads) {
  std::vector<network::TrainingTask> tasks;
  std::vector<Parameters> trained;
  std::vector<Array<float>> logits;
  for (const PythonTask& task : python_tasks) {
    const auto initial = as_weights_view<const float>(task.initial);
    trained.push_back(empty_like(task.initial));
    logits.emplace_back(std::vector<Index>{task.left_out_rows.size(), initial.dense_weight.back().cols});
    tasks.push_back({task.mask, initial, as_span(task.inputs), as_span(task.gain),
                     task.sample_weights ? as_span(*task.sample_weights) : std::span<const double>{},
                     as_matrix(task.order), task.options, as_span(task.left_out_rows),
                     as_weights_view<float>(trained.back()), as_mutable_matrix(logits.back())});
  }
  auto losses = run_native(n_threads, [&, data = as_strided_view(x)](ThreadPool& pool) {
    return network::train_concurrently(tasks, data, loss, pool);
  });
  py::list results;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    results.append(py::make_tuple(trained[i], to_numpy(std::move(losses[i])), logits[i]));
  }
  return results;
}

}  // namespace

void register_network(py::module_& m) {
  py::class_<Mask>(m, "Mask").def(
      py::init([](Index n_vertices, const Array<std::int32_t>& source, const Array<std::int32_t>& target) {
        return Mask(n_vertices, as_span(source), as_span(target));
      }),
      "n_vertices"_a, "source"_a, "target"_a);

  py::class_<PythonTask>(m, "TrainingTask")
      .def(py::init([](const Mask& mask, const Parameters& initial, const Array<Index>& inputs,
                       const Array<float>& gain, const std::optional<Array<double>>& sample_weights,
                       const Array<std::int32_t>& order, const Array<Index>& left_out_rows, Index batch_size,
                       double learning_rate, float dropout, double target_loss, std::uint64_t seed) {
             const network::TrainOptions options{batch_size, learning_rate, dropout, target_loss, seed};
             return PythonTask{mask, initial, inputs, gain, sample_weights, order, left_out_rows, options};
           }),
           "mask"_a, "initial"_a, "inputs"_a, "gain"_a, "weights"_a, "order"_a, "left_out_rows"_a, py::kw_only(),
           "batch_size"_a, "learning_rate"_a, "dropout"_a, "target_loss"_a, "seed"_a);

  m.def("train_networks", train_networks, "tasks"_a, "x"_a, "loss"_a, "n_threads"_a);

  m.def(
      "network_logits",
      [](const Mask& mask, const Parameters& parameters, const Array<float>& x, int n_threads) {
        const auto weights = network::pad(mask, as_weights_view<const float>(parameters));
        const auto in = as_matrix(x);
        Array<float> logits({in.rows, weights.output_count});
        run_native(n_threads, [&, out = as_mutable_matrix(logits)](ThreadPool& pool) {
          network::predict(mask, weights, in, out, pool);
        });
        return logits;
      },
      "mask"_a, "parameters"_a, "x"_a, "n_threads"_a);

  m.def(
      "vertex_multipliers",
      [](const Mask& mask, const Parameters& parameters, const Array<float>& x, const Array<float>& contrast,
         int n_threads) {
        const auto weights = network::pad(mask, as_weights_view<const float>(parameters));
        Array<float> multipliers({as_matrix(x).rows, mask.n_vertices()});
        run_native(n_threads, [&, out = as_mutable_matrix(multipliers)](ThreadPool& pool) {
          network::compute_vertex_multipliers(mask, weights, as_matrix(x), as_matrix(contrast), out, pool);
        });
        return multipliers;
      },
      "mask"_a, "parameters"_a, "x"_a, "contrast"_a, "n_threads"_a);

  m.def(
      "add_input_multipliers",
      [](const std::vector<std::tuple<Mask, Parameters, Array<Index>>>& networks, const Data& x,
         const Array<float>& contrast, Data& out, int n_threads) {
        std::vector<network::EnsembleMember> members;
        for (const auto& [mask, parameters, inputs] : networks) {
          members.push_back({mask, as_weights_view<const float>(parameters), as_span(inputs)});
        }
        run_native(n_threads, [&, data = as_strided_view(x), sums = as_mutable_strided_view(out)](ThreadPool& pool) {
          network::add_input_multipliers(members, data, as_matrix(contrast), sums, pool);
        });
      },
      "networks"_a, "x"_a, "contrast"_a, "out"_a.noconvert(), "n_threads"_a);

  m.def(
      "sum_attributions",
      [](const Array<float>& multipliers, const Array<float>& x, int n_threads) {
        std::vector<double> multiplier_sums(as_matrix(x).rows), magnitude_sums(multiplier_sums.size());
        run_native(n_threads, [&](ThreadPool& pool) {
          network::sum_attributions(as_matrix(multipliers), as_matrix(x), multiplier_sums, magnitude_sums, pool);
        });
        return py::make_tuple(to_numpy(std::move(multiplier_sums)), to_numpy(std::move(magnitude_sums)));
      },
      "multipliers"_a, "x"_a, "n_threads"_a);
}

}  // namespace forgecore::python

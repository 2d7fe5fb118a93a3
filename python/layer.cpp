#include "network/layer.hpp"

#include "arrays.hpp"

namespace forgecore::python {

void register_layer(py::module_& m) {
  using Ends = Array<std::int32_t>;
  m.def(
      "layer_forward",
      [](const Array<float>& x, const Array<float>& weight, const Array<float>& bias, const Ends& source,
         const Ends& target, Array<float>& out, int n_threads) {
        const network::WeightedEdges edges{as_span(source), as_span(target), as_span(weight)};
        run_native(n_threads, [&, in = as_matrix(x), result = as_mutable_matrix(out)](ThreadPool& pool) {
          network::layer_forward(edges, as_span(bias), in, result, pool);
        });
      },
      "x"_a, "weight"_a, "bias"_a, "source"_a, "target"_a, "out"_a.noconvert(), "n_threads"_a);

  m.def(
      "layer_backward",
      [](const Array<float>& delta, const Array<float>& x, const Array<float>& weight, const Ends& source,
         const Ends& target, Array<float>& x_delta, int n_threads) {
        const network::WeightedEdges edges{as_span(source), as_span(target), as_span(weight)};
        auto gradient = run_native(n_threads, [&, in_delta = as_mutable_matrix(x_delta)](ThreadPool& pool) {
          return network::layer_backward(edges, as_matrix(x), as_matrix(delta), in_delta, pool);
        });
        return py::make_tuple(to_numpy(std::move(gradient.weight)), to_numpy(std::move(gradient.bias)));
      },
      "delta"_a, "x"_a, "weight"_a, "source"_a, "target"_a, "x_delta"_a.noconvert(), "n_threads"_a);
}

}  // namespace forgecore::python

#include <numeric>
#include <optional>

#include "arrays.hpp"
#include "loss/softmax.hpp"

namespace forgecore::python {

void register_loss(py::module_& m) {
  py::class_<loss::Loss>(m, "Loss").def(
      "compute",
      [](const loss::Loss& self, const Array<double>& scores, const std::optional<Array<double>>& weights) {
        const auto [data, row_count, output_count] = as_matrix(scores);
        const auto sample_weights = weights ? as_span(*weights) : std::span<const double>{};
        self.check_shape(row_count, output_count);
        loss::check_weights(sample_weights, row_count);
        std::vector<std::int32_t> rows(row_count);
        std::iota(rows.begin(), rows.end(), 0);
        Array<double> gradient({row_count, output_count});
        const double value =
            self.compute(loss::Batch<double>{rows,
                                             sample_weights,
                                             {data, row_count, output_count, output_count, 1},
                                             {gradient.mutable_data(), row_count, output_count, output_count, 1},
                                             1});
        return py::make_tuple(value, gradient);
      },
      "scores"_a, "weights"_a);

  py::class_<loss::SoftmaxLoss, loss::Loss>(m, "SoftmaxLoss")
      .def(py::init([](const Array<std::int32_t>& codes) { return loss::SoftmaxLoss(as_span(codes)); }), "codes"_a);
}

}  // namespace forgecore::python

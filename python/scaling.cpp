#include "arrays.hpp"
#include "scaling/normal_scores.hpp"
#include "scaling/z_scores.hpp"

namespace forgecore::python {

void register_scaling(py::module_& m) {
  m.def(
      "column_moments",
      [](const Data& x, const Array<Index>& columns, int n_threads) {
        std::vector<double> mean(columns.size()), deviation(columns.size());
        run_native(n_threads, [&, data = as_strided_view(x)](ThreadPool& pool) {
          scaling::column_moments(data, as_span(columns), mean, deviation, pool);
        });
        return py::make_tuple(to_numpy(std::move(mean)), to_numpy(std::move(deviation)));
      },
      "x"_a.noconvert(), "columns"_a, "n_threads"_a);

  m.def(
      "z_scores",
      [](const Data& x, const Array<Index>& columns, const Array<double>& mean, const Array<double>& deviation,
         Data& out, int n_threads) {
        run_native(n_threads, [&, data = as_strided_view(x), scores = as_mutable_strided_view(out)](ThreadPool& pool) {
          scaling::z_scores(data, as_span(columns), as_span(mean), as_span(deviation), scores, pool);
        });
      },
      "x"_a.noconvert(), "columns"_a, "mean"_a, "deviation"_a, "out"_a.noconvert(), "n_threads"_a);

  m.def(
      "average_rank_bins",
      [](const Data& x, const Array<Index>& columns, const Array<Index>& starts, const Array<Index>& stops,
         int n_threads) {
        Array<float> knots({columns.size(), starts.size()});
        run_native(n_threads, [&, data = as_strided_view(x), out = as_mutable_matrix(knots)](ThreadPool& pool) {
          scaling::average_rank_bins(data, as_span(columns), as_span(starts), as_span(stops), out, pool);
        });
        return knots;
      },
      "x"_a.noconvert(), "columns"_a, "starts"_a, "stops"_a, "n_threads"_a);

  m.def(
      "interpolate_scores",
      [](const Data& x, const Array<Index>& columns, const Array<float>& knots, const Array<float>& scores, Data& out,
         int n_threads) {
        run_native(n_threads, [&, data = as_strided_view(x), result = as_mutable_strided_view(out)](ThreadPool& pool) {
          scaling::interpolate_scores(data, as_span(columns), as_matrix(knots), as_span(scores), result, pool);
        });
      },
      "x"_a.noconvert(), "columns"_a, "knots"_a, "scores"_a, "out"_a.noconvert(), "n_threads"_a);
}

}  // namespace forgecore::python

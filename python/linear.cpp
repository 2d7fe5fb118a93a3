#include "arrays.hpp"
#include "linear/path.hpp"

namespace forgecore::python {

void register_linear(py::module_& m) {
  using linear::PathSolver;
  py::class_<PathSolver>(m, "PathSolver")
      .def(py::init([](const Array<float>& x, const loss::Loss& loss, Index output_count, const Array<double>& weights,
                       const std::vector<Array<Index>>& columns, double l1_ratio, double tolerance, Index max_nonzero,
                       int n_threads) {
             const auto rows = as_matrix(weights);
             require(std::ssize(columns) == rows.rows, "`columns` must have one array for each training mask.");
             std::vector<linear::Problem> problems;
             for (Index i = 0; i < rows.rows; ++i) {
               const auto indices = as_span(columns[i]);
               problems.push_back({{rows[i], rows[i + 1]}, {indices.begin(), indices.end()}});
             }
             return run_native(n_threads, [&, matrix = as_matrix(x)](ThreadPool& pool) {
               return std::make_unique<PathSolver>(matrix, loss, output_count, std::move(problems),
                                                   linear::PathSettings{l1_ratio, tolerance, max_nonzero}, pool);
             });
           }),
           "x"_a.noconvert(), "loss"_a, "output_count"_a, "weights"_a, "columns"_a, "l1_ratio"_a, "tolerance"_a,
           "max_nonzero"_a, "n_threads"_a, py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def(
          "solve",
          [](PathSolver& self, double penalty, int n_threads) {
            run_native(n_threads, [&](ThreadPool& pool) { self.solve(penalty, pool); });
          },
          "penalty"_a, "n_threads"_a)
      .def("get_max_gradient", &PathSolver::get_max_gradient, "path"_a)
      .def(
          "get_scores",
          [](const PathSolver& self, Index path) {
            const auto& scores = self.get_scores(path);
            return Array<float>({scores.get_output_count(), scores.size()}, scores[0]);
          },
          "path"_a)
      .def(
          "get_solution",
          [](const PathSolver& self, Index path) {
            auto [indices, coefficients, intercept] = self.get_solution(path);
            return py::make_tuple(to_numpy(std::move(indices)), to_numpy(std::move(coefficients)),
                                  to_numpy(std::move(intercept)));
          },
          "path"_a);
  m.attr("ROW_MULTIPLE") = linear::row_multiple;
}

}  // namespace forgecore::python

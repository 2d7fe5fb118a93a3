#include <optional>

#include "arrays.hpp"
#include "forest/grow.hpp"
#include "forest/predict.hpp"

namespace forgecore::python {
namespace {

/// The arrays of a Python `Trees`, kept alive while native code reads them.
struct PythonTrees : forest::TreeArrays<Array> {
  explicit PythonTrees(const py::object& trees) {
    const auto read_field = [&](auto& array, const char* name) { array = py::object(trees.attr(name)); };
    read_field(tree_start, "tree_start");
    read_field(left, "left");
    read_field(feature, "feature");
    read_field(threshold, "threshold");
    read_field(vote_start, "vote_start");
    read_field(vote_class, "vote_class");
    read_field(vote_share, "vote_share");
  }

  forest::TreesView as_view() const {
    return {as_span(tree_start), as_span(left),       as_span(feature),   as_span(threshold),
            as_span(vote_start), as_span(vote_class), as_span(vote_share)};
  }
};

template <class T>
std::span<const T> as_span_or_empty(const std::optional<Array<T>>& array) {
  return array ? as_span(*array) : std::span<const T>();
}

py::tuple to_python(forest::Trees&& trees) {
  return py::make_tuple(to_numpy(std::move(trees.tree_start)), to_numpy(std::move(trees.left)),
                        to_numpy(std::move(trees.feature)), to_numpy(std::move(trees.threshold)),
                        to_numpy(std::move(trees.vote_start)), to_numpy(std::move(trees.vote_class)),
                        to_numpy(std::move(trees.vote_share)));
}

}  // namespace

void register_forest(py::module_& m) {
  m.def(
      "grow_forest",
      [](const Data& x, const Array<std::int32_t>& y, const Array<double>& class_weight,
         const Array<std::uint8_t>& training_masks, const std::optional<Array<double>>& sample_weight,
         const std::optional<Array<std::int32_t>>& groups, Index n_trees, Index max_features, Index max_depth,
         Index min_leaf, Index max_class_rows, bool bootstrap, bool balance_each_tree, bool record_in_bag,
         std::uint64_t seed, int n_threads) {
        const forest::GrowOptions options{n_trees,   max_features,      max_depth,     min_leaf, max_class_rows,
                                          bootstrap, balance_each_tree, record_in_bag, seed};
        const forest::Samples samples{as_span(y), as_span(class_weight), as_span_or_empty(sample_weight),
                                      as_span_or_empty(groups)};
        auto grown = run_native(n_threads, [&, data = as_strided_view(x)](ThreadPool& pool) {
          return forest::grow(data, samples, as_matrix(training_masks), options, pool);
        });
        return py::make_tuple(to_python(std::move(grown.trees)), to_numpy(std::move(grown.importance)),
                              to_numpy(std::move(grown.in_bag)));
      },
      "x"_a.noconvert(), "y"_a, "class_weight"_a, "training_masks"_a, py::kw_only(), "sample_weight"_a = py::none(),
      "groups"_a = py::none(), "n_trees"_a, "max_features"_a, "max_depth"_a, "min_leaf"_a, "max_class_rows"_a,
      "bootstrap"_a, "balance_each_tree"_a, "record_in_bag"_a, "seed"_a, "n_threads"_a);

  m.def(
      "sum_votes",
      [](const py::object& trees, const Data& x, Index n_classes, const Array<std::uint8_t>& skip, int n_threads) {
        const PythonTrees arrays(trees);
        const DataView data = as_strided_view(x);
        Array<double> votes({data.rows, n_classes});
        run_native(n_threads, [&, out = as_mutable_matrix(votes)](ThreadPool& pool) {
          forest::sum_votes(arrays.as_view(), data, as_span(skip), out, pool);
        });
        return votes;
      },
      "trees"_a, "x"_a.noconvert(), "n_classes"_a, "skip"_a, "n_threads"_a);
}

}  // namespace forgecore::python

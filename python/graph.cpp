#include "arrays.hpp"
#include "graph/merge.hpp"

namespace forgecore::python {

void register_graph(py::module_& m) {
  m.def(
      "merge_trees",
      [](const Array<Index>& tree_start, const Array<std::int32_t>& left, const Array<std::int32_t>& right,
         const Array<std::int32_t>& feature, Index n_features) {
        const graph::Splits splits{as_span(tree_start), as_span(left), as_span(right), as_span(feature)};
        auto merged = run_native(1, [&](ThreadPool& pool) { return graph::merge(splits, n_features, pool); });
        return py::make_tuple(to_numpy(std::move(merged.vertices)), to_numpy(std::move(merged.row_start)),
                              to_numpy(std::move(merged.child)), to_numpy(std::move(merged.count)));
      },
      "tree_start"_a, "left"_a, "right"_a, "feature"_a, "n_features"_a);
}

}  // namespace forgecore::python

#include <algorithm>

#include "arrays.hpp"
#include "fnt/candidates.hpp"
#include "fnt/evolve.hpp"
#include "fnt/weights.hpp"

namespace forgecore::python {
namespace {

using fnt::Candidate, fnt::Node, fnt::Tree;

fnt::Neuron parse_neuron(const std::string& name) {
  require(name == "sigmoid" || name == "gaussian" || name == "tanh", "neuron must be 'sigmoid', 'gaussian' or 'tanh'.");
  return name == "sigmoid" ? fnt::Neuron::sigmoid : name == "tanh" ? fnt::Neuron::tanh : fnt::Neuron::gaussian;
}

/// In Python, trees are concatenated in one array of nodes, and each root starts a new one.
std::vector<Tree> split_trees(const Array<Node>& nodes) {
  std::vector<Tree> trees;
  const auto all = as_span(nodes);
  for (auto root = all.begin(), end = root; root != all.end(); root = end) {
    end = std::find_if(root + 1, all.end(), [](const Node& node) { return node.depth == 0; });
    trees.emplace_back(root, end);
  }
  return trees;
}

Array<Node> join_trees(const std::vector<Tree>& trees) {
  Tree nodes;
  for (const Tree& tree : trees) nodes.insert(nodes.end(), tree.begin(), tree.end());
  return to_numpy(std::move(nodes));
}

/// The next three read the fields of a Python `Search`.
template <class T>
T read_field(const py::object& search, const char* name) {
  return search.attr(name).cast<T>();
}

fnt::SwarmOptions read_swarm_options(const py::object& search) {
  return {read_field<Index>(search, "particles"),     read_field<Index>(search, "iterations"),
          read_field<float>(search, "first_inertia"), read_field<float>(search, "last_inertia"),
          read_field<float>(search, "pull"),          read_field<float>(search, "max_speed"),
          read_field<float>(search, "spread")};
}

fnt::SearchOptions read_search_options(const py::object& search) {
  return {read_field<Index>(search, "rounds"),
          read_field<Index>(search, "population"),
          read_field<Index>(search, "generations"),
          read_field<float>(search, "crossover"),
          read_field<float>(search, "mutation"),
          read_field<float>(search, "penalty"),
          read_swarm_options(search)};
}

fnt::Grammar read_grammar(const py::object& search, const std::vector<std::int32_t>& arities,
                          const std::string& neuron) {
  return {arities,
          read_field<int>(search, "max_depth"),
          read_field<float>(search, "leaf_probability"),
          parse_neuron(neuron),
          0,
          {}};
}

Array<Node> evolve_forests(const Array<float>& x, const fnt::Tasks& tasks, std::span<const fnt::Forest> forests,
                           const py::object& search, int n_threads) {
  return join_trees(run_native(n_threads, [&, options = read_search_options(search)](ThreadPool& pool) {
    return fnt::evolve(as_matrix(x), tasks, forests, options, pool);
  }));
}

}  // namespace

void register_fnt(py::module_& m) {
  PYBIND11_NUMPY_DTYPE(Node, column, depth, weight, bias, width);
  PYBIND11_NUMPY_DTYPE(Candidate, column, score);
  m.attr("depth_limit") = fnt::depth_limit;
  m.attr("logit_clip") = fnt::logit_clip;
  m.attr("NODE") = py::dtype::of<Node>();
  m.attr("CANDIDATE") = py::dtype::of<Candidate>();

  m.def(
      "evaluate_trees",
      [](const Array<Node>& nodes, const std::string& neuron, const Array<float>& x, int n_threads) {
        const auto trees = split_trees(nodes);
        Array<float> outputs({Index{std::ssize(trees)}, as_matrix(x).cols});
        run_native(n_threads, [&, out = as_mutable_matrix(outputs)](ThreadPool& pool) {
          fnt::evaluate(trees, parse_neuron(neuron), as_matrix(x), out, pool);
        });
        return outputs;
      },
      "nodes"_a, "neuron"_a, "x"_a.noconvert(), "n_threads"_a);

  m.def(
      "average_votes",
      [](const Array<Node>& nodes, const std::string& neuron, const Array<float>& x, const Array<float>& weights,
         Index n_outputs, bool in_logits, int n_threads) {
        const auto trees = split_trees(nodes);
        Array<float> means({n_outputs, as_matrix(x).cols});
        run_native(n_threads, [&, out = as_mutable_matrix(means)](ThreadPool& pool) {
          fnt::average_votes(trees, parse_neuron(neuron), as_matrix(x), as_matrix(weights), in_logits, out, pool);
        });
        return means;
      },
      "nodes"_a, "neuron"_a, "x"_a.noconvert(), "weights"_a, "n_outputs"_a, "in_logits"_a, "n_threads"_a);

  m.def(
      "compute_balanced_weights",
      [](const Array<float>& bags, const Array<float>& bits, int n_threads) {
        Array<float> weights({as_matrix(bags).rows * as_matrix(bits).rows, as_matrix(bags).cols});
        run_native(n_threads, [&, out = as_mutable_matrix(weights)](ThreadPool& pool) {
          fnt::compute_balanced_weights(as_matrix(bags), as_matrix(bits), out, pool);
        });
        return weights;
      },
      "bags"_a, "bits"_a, "n_threads"_a);

  m.def(
      "compute_contrasts",
      [](const Array<float>& weights, const Array<float>& residuals, int n_threads) {
        Array<float> contrasts({as_matrix(weights).rows, as_matrix(weights).cols});
        run_native(n_threads, [&, out = as_mutable_matrix(contrasts)](ThreadPool& pool) {
          fnt::compute_contrasts(as_matrix(weights), as_matrix(residuals), out, pool);
        });
        return contrasts;
      },
      "weights"_a, "residuals"_a, "n_threads"_a);

  m.def(
      "find_candidates",
      [](const Array<float>& x, const Array<float>& contrasts, Index count, int n_threads) {
        Array<Candidate> candidates({as_matrix(contrasts).rows, count});
        run_native(n_threads, [&, out = as_mutable_matrix(candidates)](ThreadPool& pool) {
          fnt::find_candidates(as_matrix(x), as_matrix(contrasts), out, pool);
        });
        return candidates;
      },
      "x"_a.noconvert(), "contrasts"_a, "count"_a, "n_threads"_a);

  m.def(
      "evolve_trees",
      [](const Array<float>& x, const Array<float>& target, const Array<float>& weight,
         const Array<Candidate>& candidates, const std::vector<std::int32_t>& arities, const std::string& neuron,
         const py::object& search, std::uint64_t seed, int n_threads) {
        const fnt::Tasks tasks{as_matrix(target), as_matrix(weight), as_matrix(candidates), {}};
        const fnt::Forest forest{read_grammar(search, arities, neuron), seed};
        return evolve_forests(x, tasks, {&forest, 1}, search, n_threads);
      },
      "x"_a.noconvert(), "target"_a, "weight"_a, "candidates"_a, "arities"_a, "neuron"_a, "search"_a, "seed"_a,
      "n_threads"_a);

  // `forests` holds each forest's arities and seed.
  m.def(
      "evolve_forests",
      [](const Array<float>& x, const Array<float>& target, const Array<float>& weight,
         const Array<Candidate>& candidates, const std::vector<float>& min_weights,
         const std::vector<std::pair<std::vector<std::int32_t>, std::uint64_t>>& forests, const std::string& neuron,
         const py::object& search, int n_threads) {
        const fnt::Tasks tasks{as_matrix(target), as_matrix(weight), as_matrix(candidates), min_weights};
        std::vector<fnt::Forest> parsed;
        for (const auto& [arities, seed] : forests) parsed.push_back({read_grammar(search, arities, neuron), seed});
        return evolve_forests(x, tasks, parsed, search, n_threads);
      },
      "x"_a.noconvert(), "target"_a, "weight"_a, "candidates"_a, "min_weights"_a, "forests"_a, "neuron"_a, "search"_a,
      "n_threads"_a);

  // The grammar's operators by themselves, so that their guarantees can be checked: a tree after each of `steps`.
  m.def(
      "vary_tree",
      [](Index n_columns, const std::vector<std::int32_t>& arities, const py::object& search, Index steps,
         std::uint64_t seed) {
        fnt::Grammar grammar = read_grammar(search, arities, "sigmoid");
        grammar.n_columns = n_columns;
        grammar.check();
        Random random(seed);
        Tree tree, donor;
        std::vector<Tree> trees;
        for (grammar.grow(tree, random); std::ssize(trees) < steps; trees.push_back(tree)) {
          grammar.grow(donor, random);
          random.below(2) ? grammar.mutate(tree, random) : void(grammar.crossover(tree, donor, random));
        }
        return join_trees(trees);
      },
      "n_columns"_a, "arities"_a, "search"_a, "steps"_a, "seed"_a);

  // The swarm by itself, on a Python function, so that it can be checked on problems with known answers.
  m.def(
      "swarm_minimise",
      [](const py::function& function, std::vector<float> position, const py::object& search, std::uint64_t seed) {
        ThreadPool serial_pool(1);
        const auto objective = [&](std::span<const float> point, int) {
          return function(Array<float>(std::ssize(point), point.data())).cast<float>();
        };
        fnt::minimise(position, objective, read_swarm_options(search), seed, serial_pool);
        return to_numpy(std::move(position));
      },
      "function"_a, "start"_a, "search"_a, "seed"_a);
}

}  // namespace forgecore::python

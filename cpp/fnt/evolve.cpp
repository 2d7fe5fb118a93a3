#include "fnt/evolve.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "fnt/subsample.hpp"

namespace forgecore::fnt {
namespace {

struct alignas(64) Individual {
  Tree tree;
  float error = 0;
};

/// Visits the parameters that the swarm tunes.
template <class Visit>
void for_each_parameter(Tree& tree, Neuron neuron, Visit visit) {
  for (Node& node : tree) {
    if (node.depth > 0) visit(node.weight);
    if (node.column < 0) visit(node.bias);
    if (node.column < 0 && neuron == Neuron::gaussian) visit(node.width);
  }
}

/// The search for one tree.
class Evolution {
 public:
  Evolution(const TrainingSet& data, const Grammar& grammar, const SearchOptions& options, Random random,
            ThreadPool& pool)
      : data_(data),
        grammar_(grammar),
        options_(options),
        random_(random),
        pool_(pool),
        population_(options.population),
        offspring_(options.population) {
    grammar_.n_columns = data.x.rows;
    grammar_.candidates = data.candidates;
  }

  Tree run() {
    for_each_individual([&](Index index, Random& random) {
      grammar_.grow(population_[index].tree, random);
      population_[index].error = compute_error(population_[index].tree);
    });
    for (Index round = 0; round < options_.rounds; ++round) {
      for (Index generation = 0; generation < options_.generations; ++generation) generate_offspring();
      tune_parameters(get_best());
    }
    return get_best().tree;
  }

 private:
  template <class Task>
  void for_each_individual(Task task) {
    pool_.parallel_static(options_.population, [&, seed = random_.next()](Index index, int) {
      Random random(seed, index);
      task(index, random);
    });
  }

  float compute_error(const Tree& tree) const {
    float squares = 0;
    for (const Node& node : tree) squares += node.depth > 0 ? node.weight * node.weight : 0;
    const float value =
        kernel_.squared_error({tree.data(), std::ssize(tree), grammar_.neuron}, data_.x, data_.target, data_.weight) +
        options_.penalty * squares;
    return std::isnan(value) ? std::numeric_limits<float>::infinity() : value;
  }

  Individual& get_best() { return *std::ranges::min_element(population_, {}, &Individual::error); }

  const Individual& select_by_tournament(Random& random) const {
    const Individual* winner = &population_[random.below(options_.population)];
    for (int n_remaining = 2; n_remaining > 0; --n_remaining) {
      const Individual& candidate = population_[random.below(options_.population)];
      if (candidate.error < winner->error) winner = &candidate;
    }
    return *winner;
  }

  void generate_offspring() {
    const Individual& elite = get_best();
    for_each_individual([&](Index index, Random& random) {
      Individual& child = offspring_[index] = index == 0 ? elite : select_by_tournament(random);
      if (index == 0) return;
      bool changed = random.uniform() < options_.crossover &&
                     grammar_.crossover(child.tree, select_by_tournament(random).tree, random);
      if (random.uniform() < options_.mutation) {
        grammar_.mutate(child.tree, random);
        changed = true;
      }
      if (changed) child.error = compute_error(child.tree);
    });
    std::swap(population_, offspring_);
  }

  void tune_parameters(Individual& individual) {
    const auto assign = [&](Tree& tree, std::span<const float> position) {
      for_each_parameter(tree, grammar_.neuron, [next = position.begin()](float& value) mutable { value = *next++; });
    };
    std::vector<float> position;
    for_each_parameter(individual.tree, grammar_.neuron, [&](float value) { position.push_back(value); });
    std::vector<Tree> copies(pool_.size(), individual.tree);
    const auto objective = [&](std::span<const float> point, int worker) {
      assign(copies[worker], point);
      return compute_error(copies[worker]);
    };
    individual.error = minimise(position, objective, options_.swarm, random_.next(), pool_);
    assign(individual.tree, position);
  }

  const Kernels& kernel_ = kernels();
  TrainingSet data_;
  Grammar grammar_;
  const SearchOptions& options_;
  Random random_;
  ThreadPool& pool_;
  std::vector<Individual> population_, offspring_;
};

/// Evolves on a subsample if that at least halves the samples, which outweighs the cost of copying them.
Tree evolve_tree(const TrainingSet& data, float min_weight, const Grammar& grammar, const SearchOptions& options,
                 Random random, ThreadPool& pool) {
  if (min_weight > 0 && !data.candidates.empty()) {
    Subsample subsample(data, min_weight, Random(Random(random).next()));
    if (2 * subsample.get_sample_count() <= data.x.cols) {
      Tree tree = Evolution(subsample.gather_columns(), grammar, options, random, pool).run();
      for (Node& node : tree) {
        if (node.column >= 0) node.column = data.candidates[node.column].column;
      }
      return tree;
    }
  }
  return Evolution(data, grammar, options, random, pool).run();
}

void check_arguments(Columns x, const Tasks& tasks, std::span<const Forest> forests, const SearchOptions& options) {
  const Index n_trees = tasks.weight.rows;
  require(x.rows > 0 && x.cols % row_multiple == 0 && tasks.target.cols == x.cols && tasks.weight.cols == x.cols &&
              tasks.target.rows > 0 && tasks.candidates.rows == n_trees,
          "Each tree needs a target and a weight for every padded sample.");
  require(tasks.min_weights.empty() || std::ssize(tasks.min_weights) == tasks.target.rows,
          "min_weights must be empty or have a value for each row of target.");
  require(!forests.empty() && n_trees % std::ssize(forests) == 0, "Each forest needs the same number of trees.");
  for (const Candidate& candidate : std::span(tasks.candidates.data, n_trees * tasks.candidates.cols)) {
    require(candidate.column >= 0 && candidate.column < x.rows, "A candidate leaf is out of range.");
  }
  for (const Forest& forest : forests) forest.grammar.check();
  require(options.population > 0, "population must be at least 1.");
}

}  // namespace

std::vector<Tree> evolve(Columns x, const Tasks& tasks, std::span<const Forest> forests, const SearchOptions& options,
                         ThreadPool& pool) {
  check_arguments(x, tasks, forests, options);
  const Index n_trees = tasks.weight.rows, forest_size = n_trees / std::ssize(forests);
  std::vector<Tree> trees(n_trees);
  const auto evolve_one = [&](Index t, ThreadPool& tree_pool) {
    const Index bit = t % tasks.target.rows;
    const Forest& forest = forests[t / forest_size];
    const TrainingSet data{x, tasks.target[bit], tasks.weight[t], {tasks.candidates[t], tasks.candidates[t + 1]}};
    trees[t] = evolve_tree(data, tasks.min_weights.empty() ? 0 : tasks.min_weights[bit], forest.grammar, options,
                           Random(forest.seed, t % forest_size), tree_pool);
  };
  if (n_trees == 1 || 4 * n_trees <= pool.size()) {
    for (Index t = 0; t < n_trees; ++t) evolve_one(t, pool);
  } else {
    pool.parallel_for(n_trees, [&](Index t, int worker) {
      ThreadPool serial_pool(1, [&] { pool.poll(worker); });
      evolve_one(t, serial_pool);
    });
  }
  return trees;
}

}  // namespace forgecore::fnt

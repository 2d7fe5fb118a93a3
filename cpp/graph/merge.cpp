#include "graph/merge.hpp"

#include <algorithm>
#include <numeric>

namespace forgecore::graph {
namespace {

struct Edge {
  std::int32_t parent, child;
};

/// Marks the features that split in `used`, and returns an edge for each split directly below another.
std::vector<Edge> walk(const Splits& splits, std::span<std::int32_t> used, ThreadPool& pool) {
  std::vector<Edge> edges(splits.left.size() + 2);
  std::vector<std::int32_t> queue;
  Index n_edges = 0;
  for (Index t = 0; t + 1 < std::ssize(splits.tree_start); ++t) {
    pool.poll(0);
    const Index root = splits.tree_start[t], size = splits.tree_start[t + 1] - root;
    if (size == 0 || splits.left[root] < 0) continue;
    const auto *left = &splits.left[root], *right = &splits.right[root], *feature = &splits.feature[root];
    queue.resize(size + 2);
    queue[0] = 0;
    for (Index head = 0, tail = 1; head < tail; ++head) {
      const std::int32_t node = queue[head];
      require(feature[node] >= 0 && feature[node] < std::ssize(used), "A tree splits on a feature out of range.");
      used[feature[node]] = 1;
      for (const std::int32_t child : {left[node], right[node]}) {
        require(child >= 0 && child < size && tail <= size, "The arrays do not describe a tree.");
        // Written always and kept only if the child splits, which no branch predictor could foresee.
        const bool splits_again = left[child] >= 0;
        edges[n_edges] = {feature[node], feature[child]};
        queue[tail] = child;
        n_edges += splits_again;
        tail += splits_again;
      }
    }
  }
  edges.resize(n_edges);
  return edges;
}

std::vector<Edge> counting_sort(const std::vector<Edge>& edges, Index n_vertices, std::int32_t Edge::* key) {
  std::vector<Index> next(n_vertices + 1);
  for (const Edge& edge : edges) ++next[edge.*key + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<Edge> sorted(edges.size());
  for (const Edge& edge : edges) sorted[next[edge.*key]++] = edge;
  return sorted;
}

}  // namespace

FeatureGraph merge(const Splits& splits, Index n_features, ThreadPool& pool) {
  const auto& start = splits.tree_start;
  require(n_features >= 0 && splits.right.size() == splits.left.size() && splits.feature.size() == splits.left.size() &&
              !start.empty() && start.front() == 0 && start.back() == std::ssize(splits.left) &&
              std::ranges::is_sorted(start),
          "The trees' arrays do not fit together.");

  FeatureGraph graph;
  std::vector<std::int32_t> position(n_features);
  auto edges = walk(splits, position, pool);
  for (Index feature = 0; feature < n_features; ++feature) {
    if (!position[feature]) continue;
    position[feature] = static_cast<std::int32_t>(graph.vertices.size());
    graph.vertices.push_back(feature);
  }
  for (Edge& edge : edges) edge = {position[edge.parent], position[edge.child]};

  const Index n_vertices = std::ssize(graph.vertices);
  edges = counting_sort(counting_sort(edges, n_vertices, &Edge::child), n_vertices, &Edge::parent);
  graph.row_start.resize(n_vertices + 1);
  graph.child.reserve(edges.size());
  graph.count.reserve(edges.size());
  for (Edge previous{-1, -1}; const Edge& edge : edges) {
    if (edge.parent == previous.parent && edge.child == previous.child) {
      ++graph.count.back();
    } else {
      ++graph.row_start[edge.parent + 1];
      graph.child.push_back(edge.child);
      graph.count.push_back(1);
    }
    previous = edge;
  }
  std::partial_sum(graph.row_start.begin(), graph.row_start.end(), graph.row_start.begin());
  return graph;
}

}  // namespace forgecore::graph

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/views.hpp"

namespace forgecore::forest {

/// Concatenated trees. Node indices are relative to their tree's root.
template <template <class> class Array>
struct TreeArrays {
  Array<Index> tree_start;      ///< each tree's first node, then the number of nodes
  Array<std::int32_t> left;     ///< -1 at a leaf; the right child follows the left
  Array<std::int32_t> feature;  ///< a sample goes left if this feature is at most the threshold
  Array<float> threshold;
  Array<Index> vote_start;  ///< each node's first vote, then the number of votes; only leaves have any
  Array<std::int32_t> vote_class;
  Array<float> vote_share;
};

template <class T>
using Owned = std::vector<T>;
template <class T>
using Borrowed = std::span<const T>;

using Trees = TreeArrays<Owned>;
using TreesView = TreeArrays<Borrowed>;

}  // namespace forgecore::forest

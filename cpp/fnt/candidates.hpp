#pragma once

#include "fnt/grammar.hpp"

namespace forgecore::fnt {

/// For each row of `contrasts`, (trees, padded samples), the columns whose products with it are largest in magnitude,
/// in descending order; ties go to the lower column. Takes O(trees × columns × samples) time, but no memory of that
/// order.
void find_candidates(Columns x, MatrixView<const float> contrasts, MatrixView<Candidate> out, ThreadPool& pool);

}  // namespace forgecore::fnt

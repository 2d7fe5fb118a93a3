"""The algorithms of `loops.py` in NumPy, on float32."""

from functools import partial

import numpy as np

from benchmarks.ladder import loops


def merge(start, left, right, feature):
    splits = np.flatnonzero(left >= 0)
    root = np.repeat(start[:-1], np.diff(start))[splits]
    parent, child = feature[splits].astype(np.int64), np.stack([root + left[splits], root + right[splits]])
    edges = (parent << 32 | feature[child])[left[child] >= 0]
    return np.flatnonzero(np.bincount(parent)), *np.unique(edges, return_counts=True)


def masked_product(x, weight, bias, source, target, out):
    """A sample at a time, which stays in the cache and is faster than one call on the whole matrix."""
    source, target = source.astype(np.intp), target.astype(np.intp)
    out[:] = bias
    for row, sums in zip(x, out, strict=True):
        np.add.at(sums, target, weight * row.take(source))
    return out


def outputs(tree, x, position=None):
    """Over all samples at once. Given a `position`, parameters × particles × 1, also over all particles."""
    values = None if position is None else iter(position[::-1])
    sums = {}
    for node in reversed(tree):
        if node.column >= 0:
            output = x[node.column]
        else:
            bias = node.bias if values is None else next(values)
            output = 1 / (1 + np.exp(-bias - sums.pop(node.depth + 1)))
        if node.depth == 0:
            break
        term = output * (node.weight if values is None else next(values))
        if node.depth in sums:
            term += sums[node.depth]
        sums[node.depth] = term
    return output


def squared_error(tree, x, target, position=None):
    miss = outputs(tree, x, position) - target
    return np.vecdot(miss, miss) / target.size


gggp = partial(loops.gggp, error=squared_error)
"""Only the fitness is vectorised: breeding has no array form."""


def draw(states, count):
    """The next `count` numbers of each particle's stream, count × particles."""
    z = states + np.arange(1, count + 1, dtype=np.uint64)[:, None] * loops.GAMMA
    states[:] = z[-1]
    z = (z ^ z >> 30) * loops.FIRST_FACTOR
    z = (z ^ z >> 27) * loops.SECOND_FACTOR
    return z ^ z >> 31


def unit(bits):
    return (bits & 0xFFFFFF).astype(np.float32) / 2**24


def pso(tree, x, target, search, seed):
    start = np.array(loops.parameters(tree), np.float32)
    states = np.array([loops.Random(seed, k).state for k in range(search.particles)], np.uint64)
    position = np.column_stack([start, 2 * unit(draw(states[1:], start.size) >> 40) - 1])
    velocity, best = np.zeros_like(position), position.copy()
    best_error = squared_error(tree, x, target, position[..., None])
    for inertia in loops.inertias(search):
        bits, leader = draw(states, start.size), best[:, [best_error.argmin()]]
        attraction = unit(bits >> 40) * (best - position) + unit(bits) * (leader - position)
        velocity = (inertia * velocity + search.pull * attraction).clip(-search.max_speed, search.max_speed)
        position += velocity
        error = squared_error(tree, x, target, position[..., None])
        better = error < best_error
        best[:, better], best_error[better] = position[:, better], error[better]
    return loops.with_parameters(tree, best[:, best_error.argmin()].tolist())

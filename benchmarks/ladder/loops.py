# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The algorithms as plain loops. Python runs this file on lists; Cython reads its types and runs it on arrays.

Trees have sigmoid neurons and are evolved as published. Random numbers are the core's, drawn in the core's order.
"""

from array import array

import cython
from cython import double, ulonglong
from cython.cimports.libc.math import exp

ARITIES = (2, 3, 4)

GAMMA = cython.declare(ulonglong, 0x9E3779B97F4A7C15)
FIRST_FACTOR = cython.declare(ulonglong, 0xBF58476D1CE4E5B9)
SECOND_FACTOR = cython.declare(ulonglong, 0x94D049BB133111EB)
WORD = cython.declare(ulonglong, 0xFFFFFFFFFFFFFFFF)


def merge(start: cython.longlong[::1], left: cython.int[::1], right: cython.int[::1], feature: cython.int[::1]):
    """The features that split, and how often each edge `parent << 32 | child` occurs."""
    vertices, counts = set(), {}
    node: cython.longlong
    for tree in range(len(start) - 1):
        root = start[tree]
        for node in range(root, start[tree + 1]):
            if left[node] >= 0:
                parent: cython.longlong = feature[node]
                vertices.add(parent)
                for child in root + left[node], root + right[node]:
                    if left[child] >= 0:
                        edge = parent << 32 | feature[child]
                        counts[edge] = counts.get(edge, 0) + 1
    return vertices, counts


def masked_product(
    x: cython.float[:, ::1],
    weight: cython.float[::1],
    bias: cython.float[::1],
    source: cython.int[::1],
    target: cython.int[::1],
    out: cython.float[:, ::1],
):
    """out = x (W ⊙ A) + bias."""
    for sample in range(len(x)):
        row, sums = x[sample], out[sample]
        sums[:] = bias
        for edge in range(len(weight)):
            sums[target[edge]] += weight[edge] * row[source[edge]]
    return out


@cython.cfunc
def mix(z: ulonglong) -> ulonglong:
    z = (z ^ z >> 30) * FIRST_FACTOR & WORD
    z = (z ^ z >> 27) * SECOND_FACTOR & WORD
    return z ^ z >> 31


@cython.final
@cython.cclass
class Random:
    """SplitMix64, as in `cpp/base/random.hpp`."""

    state = cython.declare(ulonglong, visibility="readonly")

    def __init__(self, seed: ulonglong, stream: ulonglong):
        self.state = mix(mix(seed) + stream & WORD)

    @cython.ccall
    def next(self) -> ulonglong:
        self.state = self.state + GAMMA & WORD
        return mix(self.state)

    @cython.ccall
    def below(self, n: ulonglong) -> cython.int:
        return (self.next() >> 32) * n >> 32

    @cython.ccall
    def uniform(self, low: double = 0, high: double = 1) -> double:
        return low + (high - low) * (self.next() >> 40) / 16777216.0


@cython.final
@cython.cclass
class Node:
    """A tree is a list of nodes in prefix order. A neuron's column is -1."""

    column = cython.declare(cython.int, visibility="readonly")
    depth = cython.declare(cython.int, visibility="readonly")
    weight = cython.declare(double, visibility="readonly")
    bias = cython.declare(double, visibility="readonly")

    def __init__(self, column: cython.int, depth: cython.int, weight: double, bias: double):
        self.column, self.depth, self.weight, self.bias = column, depth, weight, bias


@cython.cfunc
def filled(value: double, n: cython.Py_ssize_t):
    return array("f", [value]) * n if cython.compiled else [value] * n


@cython.cfunc
def subtree_end(tree: list[Node], first: cython.int) -> cython.int:
    end: cython.int = first + 1
    while end < len(tree) and tree[end].depth > tree[first].depth:
        end += 1
    return end


@cython.ccall
def outputs(tree: list[Node], x: cython.float[:, ::1], neuron: cython.int = 0) -> cython.float[::1]:
    """A neuron's output for each sample. `x` is columns × samples."""
    z: cython.float[::1] = filled(tree[neuron].bias, len(x[0]))
    values: cython.float[::1]
    for index in range(neuron + 1, subtree_end(tree, neuron)):
        child: Node = tree[index]
        if child.depth == tree[neuron].depth + 1:
            if child.column >= 0:  # noqa: SIM108 (Cython 3.3 miscounts references to a memoryview chosen inline)
                values = x[child.column]
            else:
                values = outputs(tree, x, index)
            weight: cython.float = child.weight
            for i in range(len(z)):
                z[i] += weight * values[i]
    for i in range(len(z)):
        z[i] = 1 / (1 + exp(-z[i]))
    return z


@cython.ccall
def squared_error(tree: list[Node], x: cython.float[:, ::1], target: cython.float[::1]) -> double:
    output: cython.float[::1] = outputs(tree, x)
    total: double = 0
    for i in range(len(target)):
        miss = target[i] - output[i]
        total += miss * miss
    return total / len(target)


@cython.final
@cython.cclass
class Grammar:
    n_columns: cython.int
    max_depth: cython.int
    leaf_probability: double

    def __init__(self, n_columns, search):
        self.n_columns, self.max_depth, self.leaf_probability = n_columns, search.max_depth, search.leaf_probability

    @cython.cfunc
    def leaf(self, depth: cython.int, random: Random) -> Node:
        column = random.below(self.n_columns)
        return Node(column, depth, random.uniform(-1, 1), 0)

    @cython.cfunc
    def neuron(self, depth: cython.int, random: Random) -> Node:
        weight = random.uniform(-1, 1) if depth else 1
        return Node(-1, depth, weight, random.uniform(-1, 1))

    @cython.ccall
    def grow(self, depth: cython.int, random: Random) -> list:
        tree = [self.neuron(depth, random)]
        for _ in range(ARITIES[random.below(len(ARITIES))]):
            if depth + 1 == self.max_depth or random.uniform() < self.leaf_probability:
                tree.append(self.leaf(depth + 1, random))
            else:
                tree += self.grow(depth + 1, random)
        return tree

    @cython.cfunc
    def crossover(self, tree: list[Node], donor: list[Node], random: Random) -> list:
        """`tree` with a subtree of `donor`'s, or `tree` itself if that would be too deep."""
        cut = 1 + random.below(len(tree) - 1)
        first = 1 + random.below(len(donor) - 1)
        shift = tree[cut].depth - donor[first].depth
        graft = []
        node: Node
        for node in donor[first : subtree_end(donor, first)]:
            if node.depth + shift > self.max_depth:
                return tree
            graft.append(Node(node.column, node.depth + shift, node.weight, node.bias))
        return tree[:cut] + graft + tree[subtree_end(tree, cut) :]

    @cython.cfunc
    def mutate(self, tree: list[Node], random: Random) -> list:
        """Redraws a leaf (1/2), or replaces a subtree by a neuron over leaves (1/4) or by a leaf (1/4)."""
        kind = random.below(4)
        cut = 1 + random.below(len(tree) - 1)
        while kind < 2 and tree[cut].column < 0:
            cut = 1 + random.below(len(tree) - 1)
        depth = tree[cut].depth
        if kind == 2 and depth < self.max_depth:
            arity = ARITIES[random.below(len(ARITIES))]
            graft = [self.neuron(depth, random)] + [self.leaf(depth + 1, random) for _ in range(arity)]
        else:
            graft = [self.leaf(depth, random)]
        return tree[:cut] + graft + tree[subtree_end(tree, cut) :]


@cython.cfunc
def tournament(errors: list, random: Random) -> cython.int:
    winner = random.below(len(errors))
    for _ in range(2):
        rival = random.below(len(errors))
        if errors[rival] < errors[winner]:
            winner = rival
    return winner


def gggp(x, target, search, random: Random, error=squared_error):
    """The best tree that grammar-guided genetic programming finds."""
    grammar: Grammar = Grammar(len(x), search)
    seed = random.next()
    trees = [grammar.grow(0, Random(seed, slot)) for slot in range(search.population)]
    errors = [error(tree, x, target) for tree in trees]
    for _ in range(search.generations):
        seed, elite = random.next(), errors.index(min(errors))
        children, child_errors = [trees[elite]], [errors[elite]]
        for slot in range(1, search.population):
            draws: Random = Random(seed, slot)
            parent = tournament(errors, draws)
            child = trees[parent]
            if draws.uniform() < search.crossover:
                child = grammar.crossover(child, trees[tournament(errors, draws)], draws)
            if draws.uniform() < search.mutation:
                child = grammar.mutate(child, draws)
            children.append(child)
            child_errors.append(errors[parent] if child is trees[parent] else error(child, x, target))
        trees, errors = children, child_errors
    return trees[errors.index(min(errors))]


def parameters(tree: list[Node]):
    """What the swarm tunes: each node's weight but the root's, and each neuron's bias."""
    values = []
    for node in tree:
        values += [node.weight] * (node.depth > 0) + [node.bias] * (node.column < 0)
    return values


@cython.ccall
def with_parameters(tree: list[Node], position) -> list:
    values, tuned = iter(position), []
    node: Node
    for node in tree:
        weight = next(values) if node.depth > 0 else node.weight
        tuned.append(Node(node.column, node.depth, weight, next(values) if node.column < 0 else 0))
    return tuned


def inertias(search):
    fall = (search.last_inertia - search.first_inertia) / max(search.iterations - 1, 1)
    return [search.first_inertia + fall * iteration for iteration in range(search.iterations)]


@cython.final
@cython.cclass
class Particle:
    random: Random
    position: list
    velocity: cython.float[::1]
    best = cython.declare(list, visibility="readonly")
    best_error = cython.declare(double, visibility="readonly")

    def __init__(self, position, random):
        self.position, self.random = position, random
        self.velocity, self.best_error = filled(0, len(position)), float("inf")

    @cython.ccall
    def move(self, leader: list, inertia: double, pull: double, limit: double):
        for i in range(len(self.position)):
            bits = self.random.next()
            own, social = (bits >> 40) / 16777216.0, (bits & 0xFFFFFF) / 16777216.0
            here: double = self.position[i]
            own_best: double = self.best[i]
            swarm_best: double = leader[i]
            attraction = own * (own_best - here) + social * (swarm_best - here)
            self.velocity[i] = min(max(inertia * self.velocity[i] + pull * attraction, -limit), limit)
            self.position[i] = here + self.velocity[i]

    @cython.ccall
    def score(self, tree: list, x: cython.float[:, ::1], target: cython.float[::1]):
        error = squared_error(with_parameters(tree, self.position), x, target)
        if error < self.best_error:
            self.best, self.best_error = self.position.copy(), error


def pso(tree, x: cython.float[:, ::1], target: cython.float[::1], search, seed):
    """`tree` with the best parameters that a particle swarm finds."""
    start, swarm = parameters(tree), []
    particle: Particle
    for k in range(search.particles):
        random: Random = Random(seed, k)
        particle = Particle([random.uniform(-1, 1) for _ in start] if k else start, random)
        particle.score(tree, x, target)
        swarm.append(particle)
    for inertia in inertias(search):
        leader = best_position(swarm)
        for particle in swarm:
            particle.move(leader, inertia, search.pull, search.max_speed)
            particle.score(tree, x, target)
    return with_parameters(tree, best_position(swarm))


def best_position(swarm):
    return min(swarm, key=lambda particle: particle.best_error).best

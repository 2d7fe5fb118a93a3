from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]
_Doubles = NDArray[np.float64]
_Ints = NDArray[np.int32]
_Indices = NDArray[np.int64]
_Records = NDArray[np.void]

def available_isas() -> list[str]: ...
def active_isa() -> str: ...
def use_isa(name: str) -> None: ...
def grow_forest(
    x: _Floats,
    y: _Ints,
    class_weight: _Doubles,
    training_masks: NDArray[np.uint8],
    *,
    sample_weight: _Doubles | None = None,
    groups: _Ints | None = None,
    n_trees: int,
    max_features: int,
    max_depth: int,
    min_leaf: int,
    max_class_rows: int,
    bootstrap: bool,
    balance_each_tree: bool,
    record_in_bag: bool,
    seed: int,
    n_threads: int,
) -> tuple[tuple[NDArray[Any], ...], _Doubles, NDArray[np.uint8]]: ...
def sum_votes(trees: object, x: _Floats, n_classes: int, skip: NDArray[np.uint8], n_threads: int) -> _Doubles: ...
def merge_trees(
    tree_start: _Indices, left: _Ints, right: _Ints, feature: _Ints, n_features: int
) -> tuple[_Indices, _Indices, _Indices, _Indices]: ...
def column_moments(x: _Floats, columns: _Indices, n_threads: int) -> tuple[_Doubles, _Doubles]: ...
def z_scores(
    x: _Floats, columns: _Indices, mean: _Doubles, deviation: _Doubles, out: _Floats, n_threads: int
) -> None: ...
def average_rank_bins(x: _Floats, columns: _Indices, starts: _Indices, stops: _Indices, n_threads: int) -> _Floats: ...
def interpolate_scores(
    x: _Floats, columns: _Indices, knots: _Floats, scores: _Floats, out: _Floats, n_threads: int
) -> None: ...

class Mask:
    def __init__(self, n_vertices: int, source: _Ints, target: _Ints) -> None: ...

class Loss:
    def compute(self, scores: _Doubles, weights: _Doubles | None) -> tuple[float, _Doubles]: ...

class SoftmaxLoss(Loss):
    def __init__(self, codes: _Ints) -> None: ...

ROW_MULTIPLE: int

class PathSolver:
    def __init__(
        self,
        x: _Floats,
        loss: Loss,
        output_count: int,
        weights: _Doubles,
        columns: Sequence[_Indices],
        l1_ratio: float,
        tolerance: float,
        max_nonzero: int,
        n_threads: int,
    ) -> None: ...
    def solve(self, penalty: float, n_threads: int) -> None: ...
    def get_max_gradient(self, path: int) -> float: ...
    def get_scores(self, path: int) -> _Floats: ...
    def get_solution(self, path: int) -> tuple[_Indices, _Doubles, _Doubles]: ...

class TrainingTask:
    def __init__(
        self,
        mask: Mask,
        initial: Sequence[_Floats],
        inputs: _Indices,
        gain: _Floats,
        weights: _Doubles | None,
        order: _Ints,
        left_out_rows: _Indices,
        *,
        batch_size: int,
        learning_rate: float,
        dropout: float,
        target_loss: float,
        seed: int,
    ) -> None: ...

def train_networks(
    tasks: Sequence[TrainingTask], x: _Floats, loss: Loss, n_threads: int
) -> list[tuple[list[_Floats], _Doubles, _Floats]]: ...
def layer_forward(
    x: _Floats, weight: _Floats, bias: _Floats, source: _Ints, target: _Ints, out: _Floats, n_threads: int
) -> None: ...
def layer_backward(
    delta: _Floats, x: _Floats, weight: _Floats, source: _Ints, target: _Ints, x_delta: _Floats, n_threads: int
) -> tuple[_Floats, _Floats]: ...
def vertex_multipliers(
    mask: Mask, parameters: Sequence[_Floats], x: _Floats, contrast: _Floats, n_threads: int
) -> _Floats: ...
def add_input_multipliers(
    networks: Sequence[tuple[Mask, Sequence[_Floats], _Indices]],
    x: _Floats,
    contrast: _Floats,
    out: _Floats,
    n_threads: int,
) -> None: ...
def sum_attributions(multipliers: _Floats, x: _Floats, n_threads: int) -> tuple[_Doubles, _Doubles]: ...
def network_logits(mask: Mask, parameters: Sequence[_Floats], x: _Floats, n_threads: int) -> _Floats: ...

depth_limit: int
logit_clip: float
NODE: np.dtype[np.void]
CANDIDATE: np.dtype[np.void]

def evaluate_trees(nodes: _Records, neuron: str, x: _Floats, n_threads: int) -> _Floats: ...
def average_votes(
    nodes: _Records, neuron: str, x: _Floats, weights: _Floats, n_outputs: int, in_logits: bool, n_threads: int
) -> _Floats: ...
def compute_balanced_weights(bags: _Floats, bits: _Floats, n_threads: int) -> _Floats: ...
def compute_contrasts(weights: _Floats, residuals: _Floats, n_threads: int) -> _Floats: ...
def find_candidates(x: _Floats, contrasts: _Floats, count: int, n_threads: int) -> _Records: ...
def evolve_trees(
    x: _Floats,
    target: _Floats,
    weight: _Floats,
    candidates: _Records,
    arities: Sequence[int],
    neuron: str,
    search: object,
    seed: int,
    n_threads: int,
) -> _Records: ...
def evolve_forests(
    x: _Floats,
    target: _Floats,
    weight: _Floats,
    candidates: _Records,
    min_weights: Sequence[float],
    forests: Sequence[tuple[Sequence[int], int]],
    neuron: str,
    search: Any,
    n_threads: int,
) -> _Records: ...
def vary_tree(n_columns: int, arities: Sequence[int], search: object, steps: int, seed: int) -> _Records: ...
def swarm_minimise(
    function: Callable[[_Floats], float], start: Sequence[float], search: object, seed: int
) -> _Floats: ...
def count_cells(row: str, separator: str) -> int: ...
def read_plain_cells(
    rows: Sequence[str], separator: str, decimal: str, verbatim: NDArray[np.bool_]
) -> tuple[_Doubles, _Indices, _Ints, NDArray[np.uint8]]: ...

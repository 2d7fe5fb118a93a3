"""The commands behind docs/papers.md: their own scores on tiny cases, and their quick modes."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.sparse import csr_array

from benchmarks.papers.experiment import CACHE, ROOT
from benchmarks.papers.forgenet_tasks import compute_overlap
from benchmarks.papers.simulation import compute_fractions_in_h, compute_recall_at_precision
from forgecore import FeatureGraph
from forgecore.simulation import Simulation

PATH = csr_array(np.eye(6, k=1) + np.eye(6, k=-1))
# On the columns 0, 1, 2 and 5: 0 → 1, 0 → 2, 1 → 1 and 2 → 5.
ESTIMATE = FeatureGraph(np.array([0, 1, 2, 5]), csr_array(([1] * 4, ([0, 0, 1, 2], [1, 2, 1, 3])), shape=(4, 4)))


def test_table_one_counts_only_edges_that_h_lacks():
    data = Simulation(np.zeros((1, 6)), np.zeros(1), PATH, np.array([0]), np.array([0, 1]))
    assert compute_fractions_in_h(ESTIMATE, data) == {"vertices": 3 / 4, "edges": 1 / 4, "chance": 3 / 6}


def test_overlap_with_a_known_graph():
    counts = compute_overlap(ESTIMATE, PATH)
    # Of the 16 pairings of the sources 0, 0, 1, 2 with the targets 1, 2, 1, 5, seven lie on the path.
    assert (counts["edges"], counts["edges in STRING"], counts["edges by chance"]) == (4, 1, 7 / 4)


@pytest.mark.parametrize(("precision", "recall"), [(1, 1 / 3), (0.6, 2 / 3), (0.5, 1)])
def test_recall_at_a_precision(precision, recall):
    assert compute_recall_at_precision(precision, np.array([1, 0, 1, 0, 0, 1]), -np.arange(6)) == pytest.approx(recall)


@pytest.mark.usefixtures("shared")
def test_the_quick_modes_print_tables_and_draw_plots():
    commands = "simulation", "forgenet_tasks", "example", "cfnforest_tasks"
    plots = [CACHE / "quick" / f"{command.replace('_', '-')}.png" for command in commands]
    for plot in plots:
        plot.unlink(missing_ok=True)
    script = "\n".join(f"from benchmarks.papers.{command} import main; main(['--quick'])" for command in commands)

    output = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, encoding="utf-8")

    for title in "Table 1", "BRCA mRNA graphs", "mean ± SD over seeds", "lung":
        assert f"| {title} |" in output
    assert "nan" not in output
    assert all(plot.exists() for plot in plots)

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from forgecore import Dataset, ForestClassifier, Preparation, PreparedModel, load, run_study, save
from forgecore.outcomes import ClassOutcome
from forgecore.sampling import Design, Splitter
from forgecore.sampling.balancing import balance_design
from forgecore.study.confounding import set_batches
from forgecore.study.confounding.batches import is_batch_heading
from forgecore.study.report import verdict

BATCH_SHIFTS = np.random.default_rng(0).normal(0, 2, 150) * (np.arange(150) % 3 == 0)


def make_dataset(values, is_case, **clinical):
    X = pd.DataFrame(values).add_prefix("G").add_prefix("S", axis=0)
    return Dataset(X, np.where(is_case, "case", "control"), clinical=pd.DataFrame(clinical, X.index).astype(str))


def simulate_batches(agreement, effect=0.0, seed=0, column="Plate ID", sample_count=240):
    """`agreement` is the fraction of the samples whose batch matches their class."""
    rng, is_case = np.random.default_rng(seed), np.arange(sample_count) % 2 == 1
    batch = is_case == (np.arange(sample_count) < agreement * sample_count)
    values = rng.normal(8, 1, (sample_count, 150)) + np.outer(batch, BATCH_SHIFTS)
    values[:, :9] += effect * is_case[:, None]
    return make_dataset(values, is_case, **{column: batch})


def simulate_counts(depth_ratio, depth_deviation=0.5):
    rng, is_case = np.random.default_rng(0), np.arange(300) % 2 == 1
    depths = rng.lognormal(np.log(depth_ratio) * is_case, depth_deviation)
    return make_dataset(rng.poisson(np.outer(depths, rng.lognormal(0, 1.7, 300))), is_case)


def simulate_detection_limits():
    rng, is_case = np.random.default_rng(0), np.arange(300) % 2 == 1
    values = rng.normal(rng.normal(22, 2, 200), 1, (300, 200))
    return make_dataset(np.where(values < rng.normal(20 + 0.7 * is_case, 0.5)[:, None], np.nan, values), is_case)


def run_quick_study(data, **keywords):
    return run_study(ForestClassifier(100), data, n_repeats=1, baselines=False, n_jobs=None, **keywords)


def test_a_confounded_batch_gives_neither_a_score_nor_genes_nor_a_model():
    study = run_quick_study(simulate_batches(0.8), n_permutations=4)
    assert study.evaluation.auc == pytest.approx(0.5, abs=0.15)
    assert study.permutation.null.mean() == pytest.approx(0.5, abs=0.1)
    assert not study.genes["shortlisted"].any()
    assert verdict(study).startswith("Conditional on the batch column Plate ID, cross-validated AUC")
    new = simulate_batches(1, seed=1)
    assert roc_auc_score(new.y == "case", study.model.predict_proba(new.X)[:, 0]) < 0.7
    assert run_quick_study(simulate_batches(0.8), infer=()).evaluation.auc > 0.7


def test_a_signal_survives_and_transfers_to_reversed_batches(tmp_path):
    study = run_quick_study(simulate_batches(0.8, effect=1.2))
    assert study.evaluation.auc > 0.9
    save(study.model, tmp_path / "model.forge")
    new = simulate_batches(0, effect=1.2, seed=1)
    assert np.mean(load(tmp_path / "model.forge").predict(new.X) == new.y) > 0.85


def test_an_unrelated_batch_changes_nothing():
    data = simulate_batches(0.5, effect=1)
    with_column, without = run_quick_study(data), run_quick_study(replace(data, clinical=None))
    assert with_column.evaluation.probabilities.equals(without.evaluation.probabilities)
    assert with_column.describe_design() == {"group_count": 240, "conditional_on": {}}


def test_full_confounding_stops_the_run_unless_the_column_is_the_outcome():
    data = simulate_batches(1, column="site")
    with pytest.raises(ValueError, match="fully confounded with the batch column site"):
        run_quick_study(data)
    assert run_quick_study(replace(data, outcome_columns=("site",))).evaluation.auc == 1
    with pytest.raises(ValueError, match="fully confounded with sequencing depth"):
        run_quick_study(simulate_counts(10, 0.1))


def test_any_column_can_be_named_as_the_batch():
    study = run_quick_study(set_batches(simulate_batches(0.8, column="freezer"), "freezer"), infer=())
    assert list(study.describe_design()["conditional_on"]) == ["freezer"]


@pytest.mark.parametrize(
    ("data", "name"), [(simulate_counts(2), "depth"), (simulate_detection_limits(), "missing_fraction")]
)
def test_depth_and_missing_values_are_confounders(data, name):
    study = run_quick_study(data)
    assert list(study.describe_design()["conditional_on"]) == [name]
    assert study.evaluation.auc_interval[0] < 0.5


def test_markers_are_not_taken_for_depth():
    counts, proteins = simulate_counts(1, 0.1), simulate_batches(0.5)
    counts.X.loc[counts.y == "case", "G0"] += 5000
    proteins.X.loc[proteins.y == "case", proteins.X.columns[:8]] = np.nan
    assert [run_quick_study(data).describe_design()["conditional_on"] for data in (counts, proteins)] == [{}, {}]


def test_batch_headings():
    batches = (
        "batch,Batch_Number,seqBatch,PlateID,run,Run ID,site,tissue_source_site,center,Sentrix_ID,scan date,flow_cell"
    )
    others = "tumor_site,primary site,body_site,platelets,cell_line,sample_id,date,tissue,running,study_group,type"
    assert [name for name in batches.split(",") if not is_batch_heading(name)] == []
    assert [name for name in others.split(",") if is_batch_heading(name)] == []


@pytest.mark.parametrize("class_count", [2, 3])
def test_weights_give_each_class_the_same_batches_and_keep_its_total(class_count):
    rng = np.random.default_rng(0)
    batch = rng.integers(4, size=400)
    y = np.where(rng.random(400) < 0.5, batch % class_count, rng.integers(class_count, size=400))
    design = replace(Design.from_arrays(ClassOutcome.from_labels(y)), confounders=np.eye(4)[batch], blocks=batch)
    totals = pd.crosstab(y, batch, balance_design(design).weights, aggfunc="sum").to_numpy()
    np.testing.assert_allclose(totals.sum(axis=1), np.bincount(y))
    np.testing.assert_allclose(totals / np.bincount(y)[:, None] - totals.sum(axis=0) / 400, 0, atol=0.005)
    assert (batch[Splitter(design).draw_permuted_rows(5, rng)] == batch).all()


def test_a_rare_class_is_called_with_calibrated_probabilities():
    rng, is_case = np.random.default_rng(0), np.arange(400) % 10 == 0
    data = make_dataset(rng.normal(size=(400, 20)) + 0.5 * np.outer(is_case, np.arange(20) < 10), is_case)
    evaluation = run_quick_study(data).evaluation
    assert evaluation.per_class["recall"].min() > 0.55
    assert evaluation.probabilities["case"].mean() == pytest.approx(0.1, abs=0.03)
    weighted = PreparedModel(Preparation(), ForestClassifier(10, class_weight="balanced")).fit(data.X, data.y)
    assert weighted.class_priors_ is None

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from forgecore import (
    Dataset,
    ForestClassifier,
    ForgeNetClassifier,
    Preparation,
    PreparedModel,
    evaluate,
    run_study,
    write_results,
)
from forgecore.study.evaluation import baseline_models, execution, panel_curve, permutation_test


def make_cohort(seed, sizes=(20, 40), shift=1.0):
    y = np.repeat(["a", "b"], sizes)
    values = np.random.default_rng(seed).normal(size=(y.size, 40)) + shift * np.outer(y == "a", np.arange(40) < 3)
    X = pd.DataFrame(values).add_prefix("g").add_prefix("s", axis=0)
    return Dataset(X, pd.Series(y, X.index))


def duplicate_samples(data):
    return Dataset(*(pd.concat([part, part.add_suffix("b", axis=0)]) for part in (data.X, data.y)))


def run_quick_study(data, **keywords):
    return run_study(ForestClassifier(30), data, n_repeats=1, baselines=False, **keywords)


def test_copies_under_other_names_stay_in_one_fold():
    study = run_quick_study(duplicate_samples(make_cohort(0, shift=0)))
    np.testing.assert_array_equal(study.evaluation.folds[:60], study.evaluation.folds[60:])
    assert study.evaluation.auc < 0.7
    assert "s0 = s0b, s1 = s1b" in study.notes[0]


def test_coarse_samples_that_are_equal_by_chance_are_not_copies():
    data = make_cohort(0)
    assert run_quick_study(Dataset((data.X.iloc[:, :3] > 0).astype(float), data.y)).data.groups is None


def test_the_test_cohort_keeps_the_positive_class_of_training():
    study = run_quick_study(make_cohort(0), test=make_cohort(1, (30, 10)))
    assert study.external.positive == study.evaluation.positive == "a"


def test_a_patients_second_sample_does_not_narrow_the_test_interval():
    once, doubled = (
        run_quick_study(make_cohort(0), test=test).external
        for test in (make_cohort(1), duplicate_samples(make_cohort(1)))
    )
    assert doubled.auc_interval == pytest.approx(once.auc_interval)


def test_silent_genes_do_not_make_an_expressed_set_look_enriched():
    data = make_cohort(0, shift=0)
    sets = {"expressed": list(data.X.columns)}
    data.X = data.X.join(pd.DataFrame(0.0, data.X.index, [f"silent{i}" for i in range(160)]))
    assert run_quick_study(data, gene_sets=sets).enrichment["p_value"].tolist() == [1]


def test_fewer_folds_are_noted():
    assert "Used 3 folds rather than 5" in run_quick_study(make_cohort(0, (3, 20))).notes[-1]


def test_samples_may_share_a_name():
    data = duplicate_samples(make_cohort(0))
    names = [f"p{i // 2}" for i in range(120)]
    folds = run_quick_study(Dataset(data.X.set_axis(names), data.y.set_axis(names))).evaluation.folds[1].to_numpy()
    assert (folds.reshape(2, 30, 2) == folds[:60:2, None]).all()


def test_labels_are_aligned_by_name_in_the_final_fit():
    data, test = make_cohort(0, shift=3), make_cohort(1, shift=3)
    data.y = data.y.sample(frac=1, random_state=0)
    assert (run_quick_study(data).model.predict(test.X) == test.y).mean() > 0.9


def test_the_callers_covariates_and_seed_are_kept():
    preparation, model = Preparation(covariates=("g5",)), ForestClassifier(5, random_state=7)
    data = make_cohort(0)
    data.covariates = ("g6",)
    fitted = run_study(model, data, preparation=preparation, n_repeats=1, baselines=False).model
    assert (fitted.preparation_.covariates, fitted.model_.random_state) == (("g5", "g6"), 7)
    assert preparation.covariates == ("g5",)


def test_shared_fits_give_the_results_of_separate_calls():
    data, model = make_cohort(0), PreparedModel(Preparation(), ForestClassifier(10))
    study = run_study(model.model, data, n_repeats=2, baselines=False, n_permutations=2, panel=True)
    assert study.evaluation.probabilities.equals(evaluate(model, data.X, data.y, n_repeats=2).probabilities)
    assert study.permutation.observed == permutation_test(model, data.X, data.y, n_permutations=1, n_repeats=1).observed
    assert study.panel.equals(panel_curve(model, data.X, data.y, n_repeats=1))


def test_a_shared_preparation_gives_the_baselines_of_separate_calls():
    data = make_cohort(0)
    data.X = data.X.mask(np.random.default_rng(0).random(data.X.shape) < 0.05)
    study = run_study(ForestClassifier(10), data, n_folds=2, n_repeats=1)
    for name, baseline in baseline_models().items():
        expected = evaluate(PreparedModel(Preparation(), baseline), data.X, data.y, n_folds=2, n_repeats=1)
        assert study.baselines[name].probabilities.equals(expected.probabilities)
        assert study.baselines[name].predicted.equals(expected.predicted)


def test_threads_give_the_results_of_sequential_fits(monkeypatch):
    monkeypatch.setattr(execution, "resolve_n_jobs", lambda _: 4)
    model, data = ForgeNetClassifier(n_estimators=10, n_networks=2), make_cohort(0)
    threaded, sequential = (
        run_study(model, data, n_folds=2, n_repeats=1, n_permutations=1, n_jobs=n_jobs) for n_jobs in ("auto", 1)
    )
    assert threaded.evaluation.probabilities.equals(sequential.evaluation.probabilities)
    assert threaded.genes.equals(sequential.genes)
    assert threaded.ridge_test == sequential.ridge_test
    assert threaded.permutation.null == sequential.permutation.null


def test_skipping_the_attributions_changes_no_prediction():
    model, data = ForgeNetClassifier(n_estimators=10, n_networks=2), make_cohort(0, shift=0)
    test = permutation_test(model, data.X, data.y, n_permutations=1, n_folds=2, n_repeats=1)
    assert test.observed == evaluate(model, data.X, data.y, n_folds=2, n_repeats=1).auc


def test_metrics_have_the_p_value_and_the_networks_alone(tmp_path):
    model = ForgeNetClassifier(n_estimators=10, n_networks=2)
    study = run_study(model, make_cohort(0, shift=2), n_folds=2, n_repeats=1, baselines=False)
    write_results(study, tmp_path)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["p_value"] == study.p_value == 0.001
    assert metrics["networks_alone"]["auc"] == study.networks_alone.auc > 0.8
    assert not metrics["baselines"] and "alone" not in metrics["verdict"]
    assert pd.read_table(tmp_path / "graph.tsv").columns.tolist() == ["source", "target", "count", "importance", "gain"]


@pytest.mark.parametrize("name", ["linear", "neighbours", "xgboost"])
def test_another_librarys_estimator_gives_a_whole_study(name, tmp_path):
    models = {"linear": LogisticRegression(), "neighbours": KNeighborsClassifier()}
    model = models.get(name) or pytest.importorskip("xgboost").XGBClassifier(n_estimators=10, n_jobs=1)
    data = make_cohort(0, shift=3)
    data.X = data.X.rename(columns={"g9": "[M+H]+"})
    study = run_study(model, data, n_repeats=1, baselines=False)
    write_results(study, tmp_path)
    assert study.evaluation.auc > 0.9 and study.genes["feature"][0] in ("g0", "g1", "g2")
    assert (tmp_path / "report.html").exists() and not (tmp_path / "model.forge").exists()
    assert "model_not_saved" in [diagnostic.code for diagnostic in study.diagnostics]

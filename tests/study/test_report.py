import base64
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

from forgecore import CFNForestClassifier, ForestClassifier, ForgeNetClassifier, __version__
from forgecore.diagnostics import make_note, make_warning
from forgecore.study.analysis import run_study
from forgecore.study.dataset import Dataset
from forgecore.study.evaluation import PermutationTest, evaluate, score_predictions
from forgecore.study.report import render_report, score_plots, verdict
from forgecore.study.report.drawing import label
from forgecore.study.report.gene_plots import strongest_pairs

ODD_NAMES = ["<b>", "</script>", "$x$", r"$\frac$", "=A1", "基因", "_x", "a\x01b", "long" * 200]
ODD_CLASSES = ["<i>ill</i>", "_健康 $a$"]


def dataset(n_samples=60, n_features=40, classes=("a", "b"), names=(), shift=1.5):
    rng = np.random.default_rng(0)
    codes = np.arange(n_samples) % len(classes)
    values = rng.normal(size=(n_samples, n_features))
    values[:, : max(len(names), 5)] += shift * codes[:, None]
    columns = [*names, *(f"G{i}" for i in range(len(names), n_features))]
    X = pd.DataFrame(values.astype(np.float32), [f"s{i}" for i in range(n_samples)], columns)
    return Dataset(X, pd.Series(np.array(classes)[codes], X.index))


def quick_study(data, model=None, **options):
    model = model or ForgeNetClassifier(n_estimators=20, n_networks=2, n_jobs=1)
    return run_study(model, data, **{"n_folds": 2, "n_repeats": 1, "baselines": False} | options)


def figures(page):
    """The words in each figure, by its title. Parsing shows that the SVG is well formed."""
    found = re.findall(r'<img src="data:image/svg\+xml;base64,([^"]+)" alt="([^"]+)"', page)
    return {
        title: [text.text for text in ElementTree.fromstring(base64.b64decode(svg)).findall(".//{*}text")]
        for svg, title in found
    }


@pytest.fixture(scope="module")
def study():
    """Every optional part, and odd names wherever a user's text can go."""
    data = dataset(n_features=1100, classes=ODD_CLASSES, names=ODD_NAMES)
    data.X.iloc[::7, 2] = np.nan
    found = quick_study(data, gene_sets={"<u>set</u>": data.X.columns[:20], "other": data.X.columns[20:60]})
    return replace(
        found,
        genes=found.genes.sort_values("feature", key=lambda names: ~names.isin(ODD_NAMES), kind="stable"),
        diagnostics=[make_note("note", "<u>note</u>"), make_warning("warning", "<u>warning</u>")],
        baselines={"random forest": found.evaluation},
        permutation=PermutationTest(found.evaluation.auc, np.linspace(0.4, 0.6, 99), 0.01),
        panel=pd.DataFrame({"size": [1, 10], "auc": [0.7, 0.9], "low": [0.6, 0.8], "high": [0.8, 1]}),
        external=score_predictions(data.y, found.evaluation.probabilities),
        checksums={"<u>file</u>.tsv": "ab" * 32},
    )


@pytest.fixture(scope="module")
def page(study):
    return render_report(study)


def test_every_part_is_drawn_and_names_stay_text(page):
    words = figures(page)
    assert list(words) == [
        *["ROC", "Precision and recall", "Calibration", "Confusion", "Permutation test", "Panel size"],
        *["External ROC", "External confusion", "Heat map", "Graph around the top genes"],
    ]
    assert {*ODD_NAMES[:7], *ODD_CLASSES, "a b", label(ODD_NAMES[-1])} <= set(words["Heat map"])
    assert set(ODD_CLASSES) <= set(words["Confusion"])
    assert "<u>" not in page and "<i>" not in page and page.count("</script>") == 1


def test_methods_say_what_was_run(page, study):
    for fact in ["2-fold", "seed 0", f"forgecore {__version__}", f"NumPy {np.__version__}", "99 times", "ab" * 32]:
        assert fact in page
    bare = render_report(quick_study(dataset(), ForestClassifier(n_estimators=10), seed=7))
    assert "seed 7" in bare
    assert not re.search("shuffle|hypergeometric|External|Inside the model|Before you trust", bare)


def test_same_bytes_whatever_the_users_settings(study, page):
    with matplotlib.rc_context({"font.size": 30, "axes.facecolor": "black", "text.usetex": True}):
        before = matplotlib.rcParams.copy()
        assert render_report(study) == page
        assert matplotlib.rcParams.copy() == before


def test_verdict_is_plain_about_chance_and_baselines(study):
    signal, noise = dataset(200, shift=2), dataset(200, shift=0)
    good, poor = (evaluate(ForestClassifier(20), data.X, data.y) for data in (signal, noise))
    study = replace(study, ridge_test=replace(study.ridge_test, p_value=0.4))  # it must not change the verdict

    def said(ours, permutation=None, **baselines):
        return verdict(replace(study, evaluation=ours, baselines=baselines, permutation=permutation))

    assert said(good).startswith(f"Cross-validated AUC is {good.auc:.3f} (95% interval {good.auc_interval[0]:.3f} to")
    assert said(good).endswith(
        "which is above chance (ridge permutation p = 0.4, a test that can miss a signal in few features); "
        "no baseline was run."
    )
    assert said(good, A=poor, B=poor).endswith("forgeNet beats the A and the B.")
    assert said(good, A=good, B=poor).endswith("forgeNet beats the B, but does not clearly beat the A.")
    assert said(good, A=good, B=good).endswith("forgeNet does not clearly beat the A or the B.")
    assert said(poor, A=good, B=poor).endswith("forgeNet does not clearly beat the B, and loses to the A.")
    assert said(poor, A=good).endswith("not clearly above chance (ridge permutation p = 0.4); forgeNet loses to the A.")
    assert "not clearly above chance" in said(good, PermutationTest(good.auc, np.zeros(99), 0.2))
    assert "above chance (despite permutation p = 0.01;" in said(poor, PermutationTest(poor.auc, np.zeros(99), 0.01))
    assert "is above chance" in said(good, PermutationTest(good.auc, np.zeros(4), 0.2))  # 4 shuffles can do no better


def test_pairs_that_improve_predictions_lead_the_edges_and_are_listed(study, page, monkeypatch):
    assert "No product of two features improved" in page and "networks alone" in page
    assert study.edges["gain"].isna().all()
    source, target = study.edges.query("source != target").iloc[-1][["source", "target"]]
    pairs = pd.DataFrame({"source": [source, "G0"], "target": [target, "new"], "gain": [0.1, 0.2], "p_value": 0.001})
    monkeypatch.setattr(ForgeNetClassifier, "interactions", lambda _: pairs)
    edges = (with_pairs := replace(study)).edges
    assert edges.iloc[0].tolist() == ["G0", "new", 0, 0, 0.2]
    assert edges.loc[1, ["source", "target"]].tolist() == [source, target] and edges.loc[1, "count"] > 0
    assert edges["gain"].count() == 2 and len(edges) == len(study.edges) + 1
    assert "The product terms of 2 feature pairs improved" in render_report(with_pairs)


def test_verdict_loads_no_plotting():
    code = "import sys, forgecore.study.report; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(("n_samples", "n_features", "n_classes"), [(10, 1, 2), (600, 6, 30)])
def test_smallest_and_most_crowded_studies(n_samples, n_features, n_classes):
    classes = [f"class {i}" for i in range(n_classes)]
    words = figures(render_report(quick_study(dataset(n_samples, n_features, classes))))
    assert {*classes, "G0"} <= set(words["Heat map"])


def test_cfnforest_shows_its_trees():
    data = dataset(classes=("a", "b", "c"), shift=3)
    data.X.insert(0, "constant", np.float32(1))  # dropped, so the model's columns are not the file's
    study = quick_study(data, CFNForestClassifier(n_groups=2, max_layers=1, n_jobs=1))
    model = study.model.model_
    first = next(iter(model.cascade_.layers[0]))
    leaves = data.X.columns[1:][model.scaler_.columns[first.get_leaf_columns()]]
    assert {"Votes for a", "Votes for c", *leaves} <= set(figures(render_report(study))["Trees"])


def test_confusion_has_true_classes_in_rows():
    y = pd.Series(["a"] * 5 + ["b"] * 3)
    p = np.array([0.1, 0.1, 0.1, 0.1, 0.9, 0.8, 0.8, 0.8])
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        image = score_plots.confusion(score_predictions(y, pd.DataFrame({"a": 1 - p, "b": p})))
    assert figures(f'<img src="{image}" alt="x">')["x"][-4:] == ["4", "1", "0", "3"]


def test_graph_adds_both_directions_and_keeps_each_top_genes_strongest_pairs():
    genes = pd.DataFrame({"feature": [f"G{i}" for i in range(40)]})
    edges = [
        ("G0", "G20", 3),
        ("G20", "G0", 3),
        ("G0", "G21", 5),
        ("G22", "G0", 4),
        ("G0", "G23", 3.5),
        ("G30", "G31", 9),
    ]
    pairs = strongest_pairs(pd.DataFrame(edges, columns=["source", "target", "importance"]), genes)
    assert pairs.to_dict() == {(0, 20): 6, (0, 21): 5, (0, 22): 4}


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_in_a_browser(page, study, tmp_path):
    from playwright.sync_api import sync_playwright

    path = tmp_path / "report.html"
    path.write_text(page, encoding="utf-8")
    messages, requests = [], []
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        tab.on("console", lambda message: messages.append(message.text))
        tab.on("pageerror", lambda error: messages.append(error.message))
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(path.as_uri())

        assert tab.inner_text("#verdict") == verdict(study)
        assert tab.locator("header dd b").all_inner_texts()[:3] == [
            f"{study.evaluation.auc:.3f}",
            f"p = {study.p_value:.2g}",
            "No clear difference",
        ]
        assert tab.inner_text("#warnings li") == "<u>warning</u>"
        assert tab.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")

        names = tab.locator("#gene-table tbody tr:not([hidden]) td:nth-child(2)")
        assert names.all_text_contents() == study.genes["feature"].head(1000).tolist()
        for query, expected in ("<B>", {"<b>"}), ("=a1, 基因", {"=A1", "基因"}), ("absent", set()):
            tab.fill("#search", query)
            assert set(names.all_text_contents()) == expected
        assert tab.inner_text("#matches") == "0 of the 1000 listed"
        tab.fill("#search", "")
        assert names.count() == 1000

        tab.set_viewport_size({"width": 360, "height": 700})
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
    assert messages == []
    assert requests == [path.as_uri()]

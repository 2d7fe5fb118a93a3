from dataclasses import replace
from math import comb

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from threadpoolctl import threadpool_limits

from forgecore.study.alignment import make_design
from forgecore.study.enrichment import check_gene_sets, enrich, enrich_study, read_gmt
from forgecore.study.preparation import Preparation, PreparedModel

MEASURED = [f"G{i}" for i in range(800)]


def compute_exact_table(genes, background, gene_sets):
    """The test from its definition, in whole numbers: size, overlap, p-value and FDR of each set."""
    genes, background, rows = set(genes), set(background), {}
    total, drawn = len(background), len(genes)
    for name, members in gene_sets.items():
        size, overlap = len(background & set(members)), len(genes & set(members))
        if 10 <= size <= 500:
            ways = sum(comb(size, k) * comb(total - size, drawn - k) for k in range(overlap, min(size, drawn) + 1))
            rows[name] = [size, overlap, ways / comb(total, drawn)]
    fdr = 1
    for rank, row in reversed(list(enumerate(sorted(rows.values(), key=lambda row: row[2]), 1))):
        fdr = min(fdr, row[2] * len(rows) / rank)
        row.append(fdr)
    return rows


def assert_agrees(table, expected):
    assert sorted(table["gene_set"]) == sorted(expected)
    assert table["p_value"].is_monotonic_increasing
    found = table[["size", "overlap", "p_value", "fdr"]]
    np.testing.assert_allclose(found, [expected[name] for name in table["gene_set"]], rtol=1e-9)


def test_agrees_with_counting():
    rng = np.random.default_rng(0)
    gene_sets = {f"random {n}": [f"G{i}" for i in rng.choice(1000, n, replace=False)] for n in range(5, 900, 13)}
    gene_sets |= {f"first {n}": MEASURED[:n] for n in (9, 10, 500, 501)}
    genes = MEASURED[:8] + MEASURED[600:630]
    table = enrich(genes, MEASURED, gene_sets)
    assert_agrees(table, compute_exact_table(genes, MEASURED, gene_sets))
    assert table.loc[0, ["gene_set", "expected", "genes"]].tolist() == ["first 10", 0.475, ", ".join(MEASURED[:8])]


def test_reactome(shared):
    gene_sets = read_gmt(shared / "knowledge" / "reactome.gmt")
    background = sorted({gene.upper() for members in gene_sets.values() for gene in members})[::2]
    genes = sorted(set(gene_sets["DNA Replication"]) & set(background))[:40]
    capitals = {name: [gene.upper() for gene in members] for name, members in gene_sets.items()}
    table = enrich(genes, background, gene_sets)
    assert_agrees(table, compute_exact_table(genes, background, capitals))
    assert table.set_index("gene_set").loc["DNA Replication", "fdr"] < 1e-20


def test_spellings_of_one_gene_count_once():
    gene_sets = {"set": [*MEASURED[:10], "ENSG00000141510"]}
    genes = ["g1", "G2 (2)", "G3|7157", "ENSG00000141510.17"]
    row = enrich(genes, MEASURED + genes, gene_sets).iloc[0]
    assert (row["size"], row["overlap"], row["genes"]) == (11, 4, ", ".join(genes))
    assert row["expected"] == pytest.approx(11 * 4 / 801)


def test_an_empty_list_enriches_nothing():
    assert enrich([], MEASURED, {"set": MEASURED[:20]})[["overlap", "fdr"]].to_numpy().tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("genes", "members", "message"),
    [
        (["G1"], ["G1", *map(str, range(200))], "Only 1 of 800 feature names.*same kind of identifier"),
        (["TP53"], MEASURED[:20], "lacks TP53"),
        (["G1"], MEASURED[:5], "No gene set holds 10 to 500"),
    ],
)
def test_refusals(genes, members, message):
    with pytest.raises(ValueError, match=message):
        enrich(genes, MEASURED, {"set": members})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_gmt_as_saved_by_a_spreadsheet(tmp_path, encoding):
    path = tmp_path / "sets.gmt"
    path.write_bytes('"TGF-β, early"\t\tA\tB \tA\t\t\r\n\r\ntwice\tx\tC\r\ntwice\tx\tD'.encode(encoding))
    assert read_gmt(path) == {"TGF-β, early": ["A", "B"], "twice": ["C"], "twice (line 4)": ["D"]}


@pytest.mark.parametrize(("text", "message"), [("set,x,A,B\n", "line 1.*tabs"), ("", "no gene sets")])
def test_not_a_gmt_file(tmp_path, text, message):
    (tmp_path / "sets.gmt").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_gmt(tmp_path / "sets.gmt")


MODULES = {f"module {index}": MEASURED[20 * index : 20 * index + 20] for index in range(30)}


def simulate_modules(rng, sample_count, loading=1.0):
    factors = np.repeat(rng.normal(size=(sample_count, 40)), 20, axis=1)
    return rng.normal(size=factors.shape) + loading * factors


def fit_model(X, y):
    return PreparedModel(Preparation(normalise="none"), DummyClassifier()).fit(X, y)


def run_enrichment(values, y, gene_sets=MODULES, groups=None, batches=None):
    X = pd.DataFrame(values).add_prefix("G")
    design, genes = make_design(X, y, groups), pd.DataFrame({"feature": X.columns})
    if batches is not None:
        design = replace(design, confounders=np.eye(batches.max() + 1)[batches], blocks=batches)
    return enrich_study(fit_model(X, y), X, design, genes, gene_sets, np.random.default_rng(0))[0]


def find_enriched_sets(*arguments, **keywords):
    return run_enrichment(*arguments, **keywords).query("fdr < 0.05")["gene_set"].tolist()


@pytest.mark.parametrize("replicate_count", [1, 3])
def test_correlated_genes_are_not_enriched(replicate_count):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(40), replicate_count)
    tables = [run_enrichment(simulate_modules(rng, 40)[groups], groups % 2, groups=groups) for _ in range(20)]
    assert sum((table["fdr"] < 0.05).any() for table in tables) <= 3
    assert 0.02 < (pd.concat(tables)["p_value"] < 0.05).mean() < 0.08


@pytest.mark.parametrize("class_count", [2, 3])
def test_a_set_that_moves_in_both_directions_is_enriched(class_count):
    X, y = simulate_modules(np.random.default_rng(0), 90), np.arange(90) % class_count
    X[y == 1, :20] += np.resize([2, -2], 20)
    table = run_enrichment(X, y)
    assert table.columns.tolist() == ["gene_set", "size", "overlap", "expected", "p_value", "fdr", "genes"]
    assert table.loc[0, ["gene_set", "size", "overlap", "expected"]].tolist() == ["module 0", 20, 20, 1]
    assert table.loc[0, "fdr"] < 0.05 and table.loc[0, "genes"] == ", ".join(MEASURED[:20])
    with threadpool_limits(1):
        pd.testing.assert_frame_equal(run_enrichment(X, y), table, check_exact=True)


def test_a_batch_effect_is_not_enriched():
    y, batches = np.arange(200) < 100, (np.arange(200) % 100 < np.repeat([80, 20], 100)).astype(int)
    X = simulate_modules(np.random.default_rng(0), 200)
    X[:, :20] += 4 * batches[:, None]
    X[y, 20:40] += 1.5
    assert "module 0" in find_enriched_sets(X, y)
    assert find_enriched_sets(X, y, batches=batches) == ["module 1"]


def test_paired_samples_keep_their_power():
    rng, (groups, y) = np.random.default_rng(0), np.divmod(np.arange(50), 2)
    X = 4 * simulate_modules(rng, 25)[groups] + rng.normal(size=(50, 800))
    X[y == 1, :20] += 1.5
    assert find_enriched_sets(X, y, groups=groups) == ["module 0"]


@pytest.mark.parametrize("marker_share", [0.01, 0.5])
def test_markers_outside_any_pattern_enrich_no_set(marker_share):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X = rng.normal(size=(200, 800)) + 3 * np.outer(y, rng.random(800) < marker_share)
    assert not find_enriched_sets(X, y, {str(index): rng.choice(MEASURED, 12, replace=False) for index in range(500)})


def test_one_set_of_2000_can_be_significant():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = rng.normal(size=(60, 800))
    X[y == 1, :20] += 1.5
    gene_sets = {str(index): rng.choice(MEASURED[20:], 15, replace=False) for index in range(2000)}
    assert find_enriched_sets(X, y, gene_sets | {"shifted": MEASURED[:20]}) == ["shifted"]


def test_unusable_sets_are_rejected_early():
    model = fit_model(pd.DataFrame(np.random.default_rng(0).normal(size=(20, 100))).add_prefix("G"), np.arange(20) % 2)
    with pytest.raises(ValueError, match="No gene set holds 10 to 500"):
        check_gene_sets(model, {"set": MEASURED[95:120]})

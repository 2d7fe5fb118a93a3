import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def write_cohort(tmp_path, monkeypatch):
    """Write NAME.csv (genes × samples) and NAME_labels.csv to a temporary working directory, and return both tables."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("forgecore.study.results.render_report", lambda study: str(study.seed))
    rng = np.random.default_rng(0)

    def write(name, sample_prefix="S"):
        samples = pd.Index([f"{sample_prefix}{index}" for index in range(40)], name="sample")
        labels = pd.Series(rng.permutation(["case", "control"] * 20), samples, name="diagnosis")
        matrix = pd.DataFrame(rng.normal(size=(12, 40)), [f"G{index}" for index in range(12)], list(samples))
        matrix.iloc[:4] += 3 * (labels == "case").to_numpy()
        matrix.to_csv(f"{name}.csv")
        labels.to_csv(f"{name}_labels.csv")
        return matrix, labels

    return write

"""`read_dataset` filters a sparse matrix before it is made dense."""

import pandas as pd
import pytest
from scipy.sparse import csr_matrix

from forgecore.study.reading import read_dataset


@pytest.mark.parametrize(("expected_features", "features"), [([], ["g1", "g4"]), (["g1", "g3"], ["g1", "g3", "g4"])])
def test_all_zero_features_are_kept_only_if_expected(tmp_path, expected_features, features):
    anndata = pytest.importorskip("anndata")
    X = csr_matrix([[1.0, 0, 0, 4], [2, 0, 0, 5], [3, 0, 0, 7]])
    obs, var = pd.DataFrame(index=["a", "b", "c"]), pd.DataFrame(index=["g1", "g2", "g3", "g4"])
    anndata.AnnData(X, obs, var).write_h5ad(tmp_path / "data.h5ad")
    assert read_dataset(tmp_path / "data.h5ad", expected_features=expected_features).X.columns.tolist() == features

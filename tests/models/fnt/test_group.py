import io

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from forgecore import FlexibleNeuralTreeClassifier
from tests.data import blobs


@pytest.mark.parametrize("neuron", ["sigmoid", "tanh", "gaussian"])
def test_the_formula_computes_the_probability(neuron):
    X, y = blobs(n_classes=2)
    X = pd.DataFrame(X * 7 + 100).add_prefix("gene")
    model = FlexibleNeuralTreeClassifier(neuron=neuron, random_state=0).fit(X, np.array(["normal", "tumour"])[y])
    title, formula = model.formulas()[0].split(" = ")
    functions = {"z": lambda v: (v - v.mean()) / v.std(ddof=0), "sigmoid": expit, "tanh": np.tanh, "exp": np.exp}
    assert title == "P(tumour)"
    np.testing.assert_allclose(eval(formula, functions | dict(X.items())), model.predict_proba(X)[:, 1], atol=3e-3)


def test_the_drawing_shows_each_name_as_text():
    X, y = blobs(n_features=3)
    names = ["$a_^$", "<b>", "ESR1"]
    figure = FlexibleNeuralTreeClassifier(random_state=0).fit(pd.DataFrame(X, columns=names), y).plot()
    figure.savefig(io.BytesIO())
    assert len(figure.axes) == 2
    assert set(names) <= {text.get_text() for axes in figure.axes for text in axes.texts}

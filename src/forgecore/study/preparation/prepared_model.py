"""`PreparedModel`: a preparation and a classifier that are fitted, applied and saved as one."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from forgecore.arrays import Doubles
from forgecore.graph.feature_graph import FeatureGraph
from forgecore.graph.known import match_graph
from forgecore.models.classifier import check_labels
from forgecore.outcomes import ClassOutcome
from forgecore.outcomes.classes import choose_classes
from forgecore.sampling import Design
from forgecore.sampling.balancing import balance_design
from forgecore.study.fitting import fit_to_design, takes_sample_weight
from forgecore.study.frames import with_pandas_names
from forgecore.study.preparation.correction import ConfounderCorrection
from forgecore.study.preparation.transformer import Preparation


class PreparedModel(ClassifierMixin, BaseEstimator):
    """Fit `preparation`, then `model` on its output. Cross-validating the pair keeps test rows out of both.

    Attributes
    ----------
    preparation_, model_
        the fitted copies. The model's columns are `preparation_.kept_`.
    feature_importances_, feature_directions_, graph_
        the model's, if it has them, but over the input columns. Another library's linear model is ranked by
        its standardised coefficients.
    correction_
        the removal of batch and depth effects, or None.
    class_priors_
        each class's frequency in training, by which `decide` divides its probability; None calls the most probable.
    notes_
        what the preparation chose and dropped.
    """

    correction_: ConfounderCorrection | None
    class_priors_: Doubles | None

    def __init__(self, preparation: Preparation, model: BaseEstimator) -> None:
        self.preparation = preparation
        self.model = model

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        confounders: ArrayLike | None = None,
    ) -> Self:
        """Fit all steps. `sample_weight` and `groups` are passed to the model.

        `confounders` is samples × numeric columns, such as batch indicators. Their effects are removed from the
        prepared values, and the samples are weighted so that they are independent of `y`.
        """
        return self._fit_model(*self._fit_preparation(X, y, sample_weight, groups, confounders))

    def _fit_preparation(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
        confounders: ArrayLike | None,
    ) -> tuple[pd.DataFrame, Design]:
        """Set `preparation_` and `correction_`, and return the arguments of `_fit_model`, which models may share."""
        self.__dict__.pop("model_", None)
        preparation = clone(self.preparation)
        prepared = preparation._fit_transform(_as_table(X))
        design = Design.from_arrays(ClassOutcome.from_labels(check_labels(y, prepared)), groups, sample_weight)
        self.preparation_, self.correction_ = preparation, None
        if confounders is not None:
            design = replace(design, confounders=check_array(confounders, dtype=np.float64, input_name="confounders"))
            is_measured = preparation.measured_[preparation.kept_]
            self.correction_ = ConfounderCorrection.fit(prepared.to_numpy(), design, is_measured)
        return self.correct(prepared), design

    def _fit_model(self, prepared: pd.DataFrame, design: Design) -> Self:
        preparation, model = self.preparation_, clone(self.model)
        design = balance_design(design) if takes_sample_weight(model) else replace(design, confounders=None)
        graph, feature_count = getattr(model, "graph", None), preparation.n_features_in_
        is_positional = getattr(graph, "shape", None) == (feature_count,) * 2 or getattr(graph, "names", ()) is None
        if is_positional and preparation.kept_.size < feature_count:  # dropping columns shifts the indices
            model.set_params(graph=match_graph(graph, feature_count, preparation._get_input_names())[0])
        self.model_ = fit_to_design(model, prepared, design)
        priors = design.outcome.get_priors(design.weights)[np.searchsorted(design.outcome.classes, self.classes_)]
        # Class weights have already shifted a model's probabilities towards the user's decision rule.
        self.class_priors_ = None if getattr(model, "class_weight", None) else priors
        return self

    def predict_proba(self, X: ArrayLike) -> Doubles:
        check_is_fitted(self, "model_")
        if (table := _as_table(X)).shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {table.shape[1]} features, but PreparedModel is expecting {self.n_features_in_} features as "
                "input. forgecore.predict_cohort matches features by name."
            )
        return np.asarray(self.model_.predict_proba(self.prepare(table)))

    def prepare(self, X: ArrayLike) -> pd.DataFrame:
        """The columns that `model_` reads, whatever container `set_output` or scikit-learn's settings select."""
        return self.correct(self.preparation_._transform(_as_table(X)))

    def correct(self, prepared: pd.DataFrame) -> pd.DataFrame:
        """The output of `preparation_`, without the effects of the confounders of training."""
        if self.correction_ is None:
            return prepared
        return pd.DataFrame(self.correction_.apply(prepared.to_numpy()), prepared.index, prepared.columns, copy=False)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Each sample's class, by the rule of `decide`."""
        codes = choose_classes(self.predict_proba(X), self.class_priors_)
        return self.classes_[codes]

    def decide(self, probabilities: pd.DataFrame) -> pd.Series:
        """The class whose probability is highest relative to its training frequency, so a rare class gets called."""
        return pd.Series(
            self.classes_[choose_classes(probabilities.to_numpy(), self.class_priors_)], probabilities.index
        )

    @property
    def classes_(self) -> NDArray[Any]:
        return np.asarray(self.model_.classes_)

    @property
    def n_features_in_(self) -> int:
        return int(self.preparation_.n_features_in_)

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        return np.asarray(self.preparation_.feature_names_in_)

    @property
    def notes_(self) -> list[str]:
        return list(self.preparation_.notes_)

    @property
    def feature_importances_(self) -> Doubles:
        if hasattr(self.model_, "feature_importances_") or not hasattr(self.model_, "coef_"):
            return self._expand_to_inputs(self.model_.feature_importances_)
        effect_sizes = np.abs(self.model_.coef_).sum(axis=0) * self.preparation_.deviations_
        return self._expand_to_inputs(effect_sizes / (effect_sizes.sum() or 1))

    @property
    def feature_directions_(self) -> Doubles:
        return self._expand_to_inputs(self.model_.feature_directions_)

    @property
    def graph_(self) -> FeatureGraph:
        graph: FeatureGraph = self.model_.graph_
        return replace(graph, vertices=self.preparation_.kept_[graph.vertices])

    def _expand_to_inputs(self, values: NDArray[Any]) -> NDArray[Any]:
        result = np.zeros((*values.shape[:-1], self.n_features_in_), values.dtype)
        result[..., self.preparation_.kept_] = values
        return result

    def _saved_parameters(self) -> dict[str, Any]:
        """The fitted copies hold the same parameters, and `_finish_loading` takes them from there."""
        return {"preparation": None, "model": None}

    def _finish_loading(self) -> None:
        """Also send two samples, one of them with missing values, through every saved array."""
        preparation = self.preparation_
        self.preparation, self.model = clone(preparation), clone(self.model_)
        samples = np.ones((2, self.n_features_in_), np.float32)
        samples[1, 1:] = np.nan
        per_column = "kept_", "lowest_", "medians_", "highest_", "deviations_"
        shapes = {getattr(preparation, name).shape for name in per_column}
        if len(shapes) > 1 or not np.isfinite(self.predict_proba(samples)).all():
            raise ValueError("its preparation does not fit its model")
        if self.class_priors_ is not None and self.class_priors_.shape != self.classes_.shape:
            raise ValueError("its decision rule does not fit its model")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _as_table(X: ArrayLike) -> pd.DataFrame:
    """The model is always given names; those of an array's columns are their positions."""
    if isinstance(X := with_pandas_names(X), pd.DataFrame):
        return X
    return pd.DataFrame(check_array(X, ensure_all_finite=False), copy=False)

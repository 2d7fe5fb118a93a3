"""Class labels."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from forgecore.arrays import Doubles, Flags, Indices
from forgecore.formatting import format_list
from forgecore.outcomes.loss import SoftmaxLoss
from forgecore.outcomes.outcome import Outcome

_CONTROLS = {"0", "0.0", "-1", "false", "no", "negative", "control", "ctrl", "normal", "healthy", "alive", "survived"}
_PLUS = re.compile(r"pos(itive)?|plus")
_MINUS = re.compile(r"neg(ative)?|minus|[-−–]")
_NEGATION = re.compile(r"(?<![a-z])(no[nt]?|un|never|without)|free$")
_WITHOUT = re.compile(r"without")
_SEPARATOR = re.compile(r"[\s_.()-]")


@dataclass(frozen=True, eq=False)
class ClassOutcome(Outcome):
    """`codes` are indices into the sorted `classes`. `positive` is None unless there are exactly two classes."""

    task = "classification"

    classes: NDArray[Any]
    codes: Indices
    positive: Any = None

    @classmethod
    def from_labels(cls, labels: NDArray[Any], positive: Any = None) -> Self:
        classes, codes = np.unique(labels, return_inverse=True)
        if classes.size < 2:
            raise ValueError(f"y has only one class, '{format_list(classes)}'; at least two classes are required.")
        return cls(classes, codes).with_positive(positive)

    def with_positive(self, label: Any) -> Self:
        """Set the positive class: `label` if given, else the one that is no control or negation, else the rarer one."""
        classes = self.classes.tolist()
        names = [str(value) for value in classes]
        if label is not None and label not in classes and str(label) not in names:
            raise ValueError(f"The positive class '{label}' is not among the classes: {format_list(classes)}.")
        if len(classes) > 2:
            return replace(self, positive=None)
        is_control = [name.lower() in _CONTROLS for name in names]
        is_negative = [_is_negation(name, other) for name, other in zip(names, names[::-1], strict=True)]
        if label is not None:
            code = classes.index(label) if label in classes else names.index(str(label))
        elif is_control.count(True) == 1:
            code = is_control.index(False)
        elif is_negative.count(True) == 1:
            code = is_negative.index(False)
        else:
            first_size, second_size = np.bincount(self.codes, minlength=2)
            code = int(second_size <= first_size)
        return replace(self, positive=classes[code])

    @property
    def y(self) -> NDArray[Any]:
        return self.classes[self.codes]

    @property
    def strata(self) -> Indices:
        return self.codes

    @property
    def loss(self) -> SoftmaxLoss:
        return SoftmaxLoss(self.codes)

    @property
    def output_count(self) -> int:
        return self.classes.size

    def get_priors(self, weights: Doubles | None) -> Doubles:
        """The weighted frequency of each class, which is never quite 0."""
        totals = np.bincount(self.codes, weights, self.output_count)
        return np.asarray((totals / totals.sum()).clip(1e-12))

    def take(self, rows: Indices | Flags) -> Self:
        return replace(self, codes=self.codes[rows])

    def get_max_fold_count(self, stratum_sizes: Indices) -> int:
        if stratum_sizes.min() < 2:
            sizes = (f"{label} ({size})" for label, size in zip(self.classes, stratum_sizes, strict=True))
            raise ValueError(
                f"Cross-validation needs two patients or more in each class, and there is only one in "
                f"{format_list(self.classes[stratum_sizes < 2])}. Class sizes: {format_list(sizes, 12)}. To exclude "
                "a class, remove its samples or empty their labels; a measurement must first be cut into classes."
            )
        # An AUC needs two classes in each fold. A third, rarer one must not shrink the training sets of all the others.
        return int(np.sort(stratum_sizes)[-2])


def _is_negation(name: str, other: str) -> bool:
    """Whether `name` is `other` with a minus for its plus (ER-), or with a negation (non-responder)."""

    def normalise(text: str) -> str:
        return _SEPARATOR.sub("", _PLUS.sub("+", text))

    name = name.casefold()
    opposites = [
        name[: match.start()] + replacement + name[match.end() :]
        for pattern, replacement in ((_MINUS, "+"), (_NEGATION, ""), (_WITHOUT, "with"))
        for match in pattern.finditer(name)
    ]
    return normalise(other.casefold()) in map(normalise, opposites)


def choose_classes(probabilities: Doubles, priors: Doubles | None) -> Indices:
    """Each row's code. Dividing calibrated probabilities by the priors maximises the expected balanced accuracy."""
    return np.asarray((probabilities if priors is None else probabilities / priors).argmax(axis=1))

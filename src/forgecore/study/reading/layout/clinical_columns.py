"""Telling clinical columns from features. They form a block before or after the features, with the other metadata."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import fdtrc

from forgecore.arrays import Doubles, Flags
from forgecore.diagnostics import Diagnostic, make_note
from forgecore.formatting import format_list
from forgecore.study.reading import vocabulary
from forgecore.study.reading.layout import evidence
from forgecore.study.reading.layout.axes import Axis
from forgecore.study.reading.table import Table

_MAX_BLOCK_SIZE = 100
_MAX_REFERENCE_COUNT = 200
_MAX_SAMPLE_COUNT = 200
_MAX_COLUMNS_BEFORE_LABEL = 30
# A block ends where the sum of its columns' scores is greatest. An ambiguous column scores 0.
_CLINICAL_SCORE, _FEATURE_SCORE = 2.0, -1.5
_MAX_P_VALUE = 0.001


def exclude_clinical_columns(
    table: Table,
    by_feature: Doubles,
    samples: Axis,
    features: Axis,
    classes: list[str] | None,
    label_index: int | None,
    expected_features: Collection[str],
) -> None:
    """Move the clinical columns to `features.annotations`. `label_index` is that of a label in the table itself.

    Raises ValueError for a column that may be either and is associated with `classes`.
    """
    kept, names = features.kept, features.get_kept_names()
    margin = min(_MAX_BLOCK_SIZE, kept.size // 3)
    reference = np.linspace(margin, kept.size - 1 - margin, _MAX_REFERENCE_COUNT).astype(np.intp)
    # A format that states its orientation also keeps annotations apart.
    edge_count = min(_MAX_BLOCK_SIZE, kept.size // 2) if table.samples_in_rows is None else 0
    edges = np.r_[:edge_count, kept.size - edge_count : kept.size]
    positions = np.unique(
        np.concatenate([edges, reference, _find_suspect_names(names, reference), features.find_deferred()])
    )
    inspected, names = kept[positions], [names[i] for i in positions]

    class_codes = _encode_classes(classes or [""] * samples.kept.size)
    rows = np.unique(np.linspace(0, samples.kept.size - 1, _MAX_SAMPLE_COUNT).astype(np.intp))
    values = by_feature[np.ix_(inspected, samples.kept[rows])]
    has_metadata = label_index is not None or any(
        vocabulary.SAMPLE_ANNOTATION.fullmatch(vocabulary.normalise_heading(features.names[i]))
        for i in features.annotations
    )
    is_deferred = np.isin(inspected, features.deferred)
    scores, is_clinical = _score_columns(
        names, values, np.isin(positions, reference) & ~is_deferred, is_deferred, class_codes[rows], has_metadata
    )
    is_expected = np.isin(names, list(set(names).intersection(expected_features)))
    scores[is_expected] = _FEATURE_SCORE

    score_by_index = dict.fromkeys(features.annotations.tolist(), _CLINICAL_SCORE)
    score_by_index |= dict(zip(inspected.tolist(), scores.tolist(), strict=True))
    if label_index is not None:
        score_by_index[label_index] = -_FEATURE_SCORE * min(_MAX_COLUMNS_BEFORE_LABEL, kept.size / 5)
    indices, ambiguous = np.array(sorted(score_by_index)), []
    if edge_count:
        for side in indices[indices < kept[edge_count]], indices[indices > kept[-edge_count - 1]][::-1]:
            side_scores = np.array([score_by_index[i] for i in side])
            block_size = np.argmax(np.r_[0, side_scores.cumsum()])
            is_clinical |= np.isin(inspected, side[:block_size])
            ambiguous += side[block_size:][np.logical_and.accumulate(side_scores[block_size:] == 0)].tolist()

    excluded = inspected[is_clinical & ~is_expected]
    if 0 < excluded.size < kept.size:
        features.exclude(excluded)
        message = (
            f"Excluded {format_list((features.names[i] for i in excluded), 30)} as clinical columns: in name, number "
            "format or position they differ from the features. To use one, add it with `covariates`."
        )
        table.diagnostics.append(make_note("features_excluded", message, count=excluded.size, reason="clinical"))
    if (ambiguous := [i for i in ambiguous if i not in excluded]) and not len(expected_features):
        values = by_feature[np.ix_(ambiguous, samples.kept)]
        names = [features.names[i] for i in ambiguous]
        table.diagnostics.append(_check_ambiguous_columns(names, values, class_codes, table.source))


def _encode_classes(classes: list[str]) -> NDArray[np.intp]:
    """A code for each class. A continuous label, such as a survival time, is cut into tertiles."""
    codes = np.unique(classes, return_inverse=True)[1]
    if 3 * codes.max() < codes.size:
        return codes
    quantiles = pd.to_numeric(pd.Series(classes), errors="coerce").rank(pct=True).fillna(0)
    return np.digitize(quantiles.to_numpy(), [1 / 3, 2 / 3])


def _find_suspect_names(names: list[str], reference: NDArray[np.intp]) -> NDArray[np.intp]:
    """The indices of the names, anywhere in the table, that contain a word or unit which the `reference` lacks."""
    # Symbols and accessions (TP53, Actn1, cg0001) contain neither, and a million regex searches would be slow.
    candidates = [
        i
        for i, name in enumerate(names)
        if not (name.isupper() or name[-3:].isdigit() or (name.isalnum() and not name.isalpha()))
    ]
    for pattern in vocabulary.WORD, vocabulary.CLINICAL_TERM:
        if np.mean([bool(pattern.search(names[i])) for i in reference]) < 0.1:
            found = [i for i in candidates if pattern.search(names[i])]
            if len(found) <= _MAX_BLOCK_SIZE:
                return np.array(found, np.intp)
    return np.array([], np.intp)


def _score_columns(
    names: list[str],
    values: Doubles,
    is_reference: Flags,
    is_deferred: Flags,
    class_codes: NDArray[np.intp],
    has_metadata: bool,
) -> tuple[Doubles, Flags]:
    """Each column's score as a member of a clinical block, and whether it is clinical at any position."""
    is_symbol = np.array([name.casefold() in vocabulary.GENE_SYMBOLS for name in names])
    if not is_reference.any():
        return np.full(len(names), _FEATURE_SCORE), is_deferred & ~is_symbol
    name, value = (
        evidence.compare_names(names, is_reference),
        evidence.compare_values(values, is_reference, class_codes),
    )
    is_listed = is_deferred | [bool(vocabulary.CLINICAL_MEASURE.fullmatch(name.casefold())) for name in names]
    # Weak evidence counts only if the values do not look like a feature's.
    weak_count = is_listed * (2 - is_symbol) + name.has_rare_style + value.is_outlier
    weak_count = np.where(value.matches_features | name.is_in_family, is_listed & value.is_outlier, weak_count)
    has_word = name.has_word & ~name.is_in_family & ~is_symbol
    has_rare_format = value.has_rare_format & ~name.is_in_family
    is_likely = name.has_clinical_term | has_rare_format | (has_word & has_metadata) | (weak_count >= 2)
    is_ambiguous = has_word | ((weak_count == 1) & has_metadata)
    scores = np.select([is_likely, is_ambiguous], [_CLINICAL_SCORE, 0], _FEATURE_SCORE)
    is_certain = name.has_clinical_term & (has_word | has_rare_format | (weak_count > 0))
    is_certain |= ((has_word | is_deferred) & has_rare_format) | (is_deferred & (weak_count >= 3))
    return scores, is_certain


def _check_ambiguous_columns(
    names: list[str], values: Doubles, class_codes: NDArray[np.intp], source: str
) -> Diagnostic:
    """Raise ValueError for a row of `values` that differs between the classes, by an F-test on ranks."""
    for name, row in zip(names, values, strict=True):
        row, codes = row[np.isfinite(row)], class_codes[np.isfinite(row)]
        class_count, ordered = np.unique(codes).size, np.sort(row)
        if not 1 < class_count < row.size:
            continue
        ranks = (ordered.searchsorted(row) + ordered.searchsorted(row, "right")).astype(float)
        within = max(evidence.center_within_classes(ranks, codes).var(), 1e-12)
        statistic = (ranks.var() / within - 1) * (row.size - class_count) / (class_count - 1)
        if fdtrc(class_count - 1, row.size - class_count, statistic) < _MAX_P_VALUE:
            raise ValueError(
                f"{source}: {name} may be a clinical value or a feature, and is associated with the label, so it could "
                "leak the outcome. If it is clinical, delete it or move it to a separate `labels` file. If it is a "
                "feature, move it between the other features."
            )
    message = f"Kept {format_list(names)} among the features, although unlike them in name or values."
    return make_note("ambiguous_features_kept", message, count=len(names))

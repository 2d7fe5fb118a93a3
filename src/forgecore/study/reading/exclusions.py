"""Samples that are excluded although they have a label, and the diagnostic for any excluded samples."""

from collections.abc import Collection

from forgecore.diagnostics import Diagnostic, make_note
from forgecore.formatting import format_count, format_list
from forgecore.study.reading.label_values import find_quality_control_labels
from forgecore.study.sample_names import get_tcga_patient, is_tcga_normal

NORMAL_TISSUE = "normal_tissue", "of normal tissue, which the patient's label does not describe"
_MAX_NORMAL_LIKE_FRACTION = 0.1  # of the tumours may have a normal sample's label, as PAM50's normal-like ones do


def report_excluded_samples(names: Collection[str], reason: str, description: str) -> list[Diagnostic]:
    """An empty list if there are no `names`. `reason` is a stable identifier; `description` follows "3 samples"."""
    message = f"Left out {format_count(len(names), 'sample')} {description}: {format_list(names)}."
    return [make_note("samples_excluded", message, count=len(names), reason=reason)] if len(names) else []


def clear_inapplicable_labels(
    names: list[str], labels: list[str], known_classes: Collection[str], diagnostics: list[Diagnostic]
) -> list[str]:
    """`labels`, with "" for quality-control injections and for normal tissue that has its patient's label."""
    control_labels = find_quality_control_labels(labels, known_classes)
    controls = [name for name, label in zip(names, labels, strict=True) if label in control_labels]
    description = f"labelled {format_list(sorted(control_labels))}, as quality-control or blank injections"
    diagnostics += report_excluded_samples(controls, "quality_control", description)
    normals = _find_normals_with_patient_labels(names, labels)
    diagnostics += report_excluded_samples(normals, *NORMAL_TISSUE)
    excluded = {*controls, *normals}
    return ["" if name in excluded else label for name, label in zip(names, labels, strict=True)]


def _find_normals_with_patient_labels(names: list[str], labels: list[str]) -> list[str]:
    """TCGA's normal samples, unless the labels distinguish them from the tumours or there is no tumour."""
    tcga_labels = {name: label for name, label in zip(names, labels, strict=True) if label and get_tcga_patient(name)}
    normals = {name: label for name, label in tcga_labels.items() if is_tcga_normal(name)}
    tumours = {get_tcga_patient(name): label for name, label in tcga_labels.items() if name not in normals}
    if not normals or not tumours:
        return []
    pairs = [
        (label, tumours[patient]) for name, label in normals.items() if (patient := get_tcga_patient(name)) in tumours
    ]
    if pairs:
        is_patient_label = 2 * sum(normal == tumour for normal, tumour in pairs) > len(pairs)
    else:
        normal_labels = set(normals.values())
        is_continuous = len(set(tumours.values())) > max(2, len(tumours) / 2)
        shared_count = sum(label in normal_labels for label in tumours.values())
        is_patient_label = is_continuous or shared_count > _MAX_NORMAL_LIKE_FRACTION * len(tumours)
    return list(normals) if is_patient_label else []

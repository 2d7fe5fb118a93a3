"""The values of a label or another clinical column: one spelling for each, and which are no class."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from forgecore.diagnostics import Diagnostic, make_note
from forgecore.formatting import format_list
from forgecore.study.reading.spellings import group_spellings, normalise_spacing
from forgecore.study.reading.text.cells import MISSING

# The terms of TCGA, the GDC, INSDC and spreadsheets.
_UNKNOWN = re.compile(
    r"\[[a-z\s/]+\]|'--|#[\w/]+[!?]|unknown|unspecified|missing(\s?:.*| data| value)?|no data|restricted access|"
    r"not (available|reported|applicable|collected|provided|recorded|specified|known|determined|evaluated|assessed|"
    r"allowed to collect)|third party data|data agreement established pre.2023|human.identifiable".replace(" ", "[ _-]")
)
# INSDC's reasons for a missing value that may also name a class. "Control sample" usually does, so it is not listed.
_MISSING_REASON = re.compile(r"sample group|synthetic construct|lab stock|endangered species")
_MISSING_CODE = re.compile(r"-9+")
_NEGATIVE_NUMBER = re.compile(r"-\d*[.,]?\d+")
_QUALITY_CONTROL = re.compile(
    r"(((pool(ed)?|study|batch|conditioning|dilution) ?)?([psd]?qc|quality control)( ?(pool(ed)?|blank))?|pool(ed)?|"
    r"((solvent|extraction|process|procedural|method|reagent|instrument|system|sample|matrix|water) ?)?blank|"
    r"system suitability|long term reference)( ?(sample|injection))?s?( ?\d+)?".replace(" ", "[ _.-]")
)


def is_unknown(cell: str) -> bool:
    """Whether a clinical cell marks a missing value. A single minus may be the opposite of a plus."""
    key = cell.casefold()
    return (key in MISSING and key != "-") or bool(_UNKNOWN.fullmatch(key))


def normalise_labels(labels: list[str], diagnostics: list[Diagnostic], known_classes: Iterable[str] = ()) -> list[str]:
    """Blank the missing labels, except `known_classes`, and give the spellings of a value their most frequent form."""
    groups = group_spellings(Counter(labels))
    keys = [_get_key(forms[0]) for forms in groups]
    missing_keys = _find_missing_keys(set(keys), set(map(_get_key, known_classes)))
    canonical: dict[str, str] = {}
    case_variants = defaultdict(list)
    for key, forms in zip(keys, groups, strict=True):
        if key in missing_keys:
            canonical |= dict.fromkeys(forms, "")
            continue
        label = key if key.lstrip("-").isdigit() else forms[0]
        canonical |= dict.fromkeys(forms, label)
        case_variants[key].append(label)
        if len(forms) > 1:
            message = f"Merged the label spellings {format_list(map(repr, forms))} into {label}."
            diagnostics.append(make_note("label_spellings_merged", message, count=len(forms), label=label))
    for variants in case_variants.values():
        if len(variants) > 1:
            message = (
                f"Kept {format_list(map(repr, variants))} as different values, although they differ only in case. "
                "If they are one value, spell them alike."
            )
            diagnostics.append(make_note("label_spellings_distinct", message, count=len(variants)))
    return [canonical[label] for label in labels]


def merge_label_columns(
    columns: list[list[str]], diagnostics: list[Diagnostic], known_classes: Collection[str]
) -> list[str]:
    """For each row, the normalised value in the first of `columns` that has one."""
    normalised = [normalise_labels(column, diagnostics, known_classes) for column in columns]
    return [next(filter(None, row), "") for row in zip(*normalised, strict=True)]


def find_quality_control_labels(labels: Iterable[str], known_classes: Iterable[str]) -> set[str]:
    """The labels of pooled QC and blank injections. Each of only two labels is a class."""
    keys, known_keys = {label: _get_key(label) for label in set(labels) - {""}}, set(map(_get_key, known_classes))
    if len(known_keys.union(keys.values())) <= 2:
        return set()
    return {label for label, key in keys.items() if key not in known_keys and _QUALITY_CONTROL.fullmatch(key)}


def _get_key(label: str) -> str:
    return normalise_spacing(label).casefold()


def _find_missing_keys(keys: set[str], known_keys: set[str]) -> set[str]:
    missing_keys = {key for key in keys if is_unknown(key) or (key == "-" and "+" not in keys)}
    values = keys - missing_keys
    if len(values | known_keys) > 2:  # each of only two values is a class
        codes = set(filter(_MISSING_CODE.fullmatch, values))
        minimum = min(
            (float(key.replace(",", ".")) for key in values - codes if _NEGATIVE_NUMBER.fullmatch(key)), default=0
        )
        # A code lies far below every value: -9 is one beside -1 and 1, but not beside -4.
        missing_keys |= {code for code in codes if float(code) <= 9 * minimum}
        missing_keys |= set(filter(_MISSING_REASON.fullmatch, values))
    return missing_keys - known_keys

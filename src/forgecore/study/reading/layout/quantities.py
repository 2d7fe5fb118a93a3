"""Tables with several columns for each sample (counts and TPM, say): which block holds the values."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from forgecore import limits
from forgecore.formatting import format_list
from forgecore.study.reading import vocabulary
from forgecore.study.sample_names import split_quantity

PLAIN = "plain"  # the block whose headings are the sample names alone
Heading = tuple[str, str]  # the quantity ("" if none is named) and the sample

_STRIPPED_CHARACTERS = " ._:-|"
_TOKEN = re.compile(r"[^\W_]+")


def split_headings(header: list[str], second_line: list[str] | None, values: str | None) -> list[Heading]:
    """Read each heading as a known quantity, or as `values`, beside a sample's name."""
    if second_line:
        samples = header[:1]
        for name in header[1:]:
            samples.append(name or samples[-1])  # a merged cell spans the sample's columns
        pairs = list(zip(second_line, samples, strict=True))
        if 2 * len(set(samples)) <= len(samples) + 4 < 2 * len(samples) and len(set(pairs)) == len(pairs):
            return pairs
    headings = [split_quantity(name) for name in header]
    if values and vocabulary.normalise_heading(values) not in {
        PLAIN,
        *(vocabulary.normalise_heading(quantity) for quantity, _ in headings),
    }:
        values_pattern = re.compile(rf"^{re.escape(values)}(?![^\W_])|(?<![^\W_]){re.escape(values)}$", re.IGNORECASE)
        return [
            (values, values_pattern.sub("", name).strip(_STRIPPED_CHARACTERS))
            if values_pattern.search(name)
            else ("", name)
            for name in header
        ]
    return headings


def split_headings_by_ids(header: list[str], ids: Collection[str]) -> list[Heading]:
    """For an unknown tool: the prefix or suffix of a name in `ids` is the quantity."""

    def split(name: str) -> Heading:
        tokens = list(_TOKEN.finditer(name)) if len(name) <= limits.NAME_LENGTH else []
        splits = [(name[token.end() :], name[: token.end()]) for token in tokens]
        splits += [(name[: token.start()], name[token.start() :]) for token in tokens]
        found = [
            (rest.strip(_STRIPPED_CHARACTERS), sample)
            for rest, sample in splits
            if sample in ids and not sample.isdigit()
        ]
        return max(found, key=lambda pair: len(pair[1]), default=("", name))

    headings = list(map(split, header))
    sizes = Counter(quantity for quantity, _ in headings if quantity)
    # A quantity comes with every sample. Anything else, such as a replicate's number, is part of the name.
    n_samples = len({sample for quantity, sample in headings if quantity})
    return [
        heading if sizes[heading[0]] == n_samples > 1 else ("", name)
        for heading, name in zip(headings, header, strict=True)
    ]


def find_value_blocks(headings: list[Heading], columns: list[int]) -> dict[str, list[int]]:
    """Those of `columns` that hold each measured quantity; empty if the headings name none."""
    blocks: dict[str, list[int]] = {}
    for j in columns:
        quantity, sample = headings[j]
        if (
            quantity
            and sample
            and not (
                is_auxiliary(quantity)
                or is_auxiliary(sample)
                or vocabulary.SUMMARY.fullmatch(vocabulary.normalise_heading(sample))
            )
        ):
            blocks.setdefault(quantity, []).append(j)
    samples = {headings[j][1] for block in blocks.values() for j in block}
    if plain_columns := [j for j in columns if not headings[j][0] and headings[j][1] in samples]:
        blocks[PLAIN] = plain_columns
    largest = max(map(len, blocks.values()), default=0)
    return {quantity: block for quantity, block in blocks.items() if 2 * len(block) > largest > 1}


def is_auxiliary(quantity: str) -> bool:
    return bool(vocabulary.AUXILIARY.fullmatch(vocabulary.normalise_heading(quantity)))


def choose_quantity(quantities: Sequence[str], values: str | None, source: str) -> str:
    if values is None and len(quantities) == 1:
        return quantities[0]
    if values is None:
        raise ValueError(
            f"{source} holds several kinds of values for the same samples: {format_list(map(repr, quantities), 20)}. "
            "Select one with `values`."
        )
    for compare in str.__eq__, str.__contains__:
        if (
            len(
                found := [
                    name
                    for name in quantities
                    if compare(vocabulary.normalise_heading(name), vocabulary.normalise_heading(values))
                ]
            )
            == 1
        ):
            return found[0]
    kinds = format_list(map(repr, quantities), 20) or "only one, so omit `values`"
    raise ValueError(f"{source}: {values!r} does not name one kind of its values. It has {kinds}.")

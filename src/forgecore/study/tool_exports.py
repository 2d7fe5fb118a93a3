"""What each tool writes, as data. To support another tool's export, add an entry to `EXPORTS`.

A heading is a regular expression that must match a whole heading in lower case and without punctuation.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class RowFilter:
    """Rejects rows by their cell in each column that matches `heading`. Empty cells pass."""

    heading: str
    reason: Literal["flagged", "q_value", "quality_control", "control_assay", "control_sample"]
    maximum: float | None = None
    rejected: str | None = None  # a pattern for the whole cell
    accepted: str | None = None  # all other cells are rejected, provided that this one occurs


@dataclass(frozen=True)
class Export:
    """One kind of table. `GENERIC` supplies the defaults, and its filters always apply."""

    name: str
    # Headings that identify the export. The other fields of this group apply only if all are present.
    signature: tuple[str, ...] = ()
    feature_ids: tuple[str, ...] = ()  # in order of preference; "a+b" joins two columns
    sample_ids: tuple[str, ...] = ()  # of a long table, in order of preference
    long_values: str = ""  # the headings that a long table's values are chosen from by default
    feature_ids_by_values: tuple[tuple[str, str], ...] = ()  # overrides `feature_ids` for these value headings
    filters: tuple[RowFilter, ...] = ()
    control_samples: str = ""  # a pattern for names as written
    repeated_control_samples: str = ""  # likewise, for names that denote a control only if they occur on several plates

    # These apply to every table, because users delete columns from an export, its signature included.
    feature_annotations: str = ""
    sample_annotations: str = ""
    summaries: str = ""
    auxiliary: str = ""  # quantities that are written for each sample, but are not its measurement
    quantities: str = ""  # as written before or after a sample's name; a space stands for any punctuation
    decoy_prefixes: tuple[str, ...] = ()


_FRAGPIPE_FILTERS = (RowFilter("protein", "flagged", rejected=r"(rev|contam)_.*"),)
_OLINK_CONTROLS = (
    r"CONTROL_SAMPLE.*|(SAMPLE|PLATE)[ _](CONTROL|CTRL).*|(?i:neg(ative)?[ _]?(control|ctrl)).*|IPC[ _-]?\d?"
)
_OLINK_REPEATED_CONTROLS = r"(?i:[snp]c|cs)[ _-]?\d*|(?i:.*(control|ctrl|pool|calibrator).*)"

GENERIC = Export(
    "any table",
    sample_ids=("run", "sampleid", "sample", "samplename", "filename"),
    feature_ids=("assay", "proteingroup", "precursorid"),
    long_values=r"value|intensity|abundance|area|counts?|tpm|fpkm|expression|concentration",
    filters=(RowFilter(r"(potential)?contaminant|(is)?decoy", "flagged", rejected=r"(?i:\+|true|yes|1)"),),
    quantities=(
        r"(?:(?:max)?lfq |reporter |peak |log2 |total |unique |razor )*intensit(?:y|ies)(?: corrected| count)?|"
        r"(?:peak |norm |group )?area|(?:raw |read |expected |est |norm |normali[sz]ed )?counts?|tpm|fpkm(?: uq)?|rpkm|"
        r"(?:log)?cpm|(?:effective )?length|log2? ?(?:fc|fold ?change)|p ?val(?:ue)?|padj|fdr"
    ),
)

# The first entry whose signature matches describes a table.
EXPORTS = (
    Export(
        "DIA-NN main report",
        signature=("run|filename", "proteingroup|precursorid"),
        feature_ids=("proteingroup", "precursorid"),
        long_values=r"pg(quantity|normalised|maxlfq)",
        feature_ids_by_values=(
            (r"pg\w+", "proteingroup"),
            (r"genes\w+", "genes"),
            (r"(precursor|ms1)\w+", "precursorid"),
        ),
        # The thresholds of DIA-NN's own matrices. Lib.* holds the global q-values after match-between-runs.
        filters=(RowFilter(r"qvalue|(global|lib)(pg)?qvalue", "q_value", 0.01), RowFilter("pgqvalue", "q_value", 0.05)),
    ),
    Export(
        "DIA-NN matrix",
        signature=("proteingroup", "precursorid|proteinids|proteinnames|firstproteindescription"),
        feature_ids=("precursorid", "proteingroup"),
        feature_annotations=r"firstproteindescription|n(proteotypic)?sequences|proteotypic|precursorcharge",
        decoy_prefixes=("Cont_", "cRAP-"),
    ),
    Export(
        "Spectronaut",
        signature=("pgproteingroups|pgproteinaccessions|egprecursorid|rfilename",),
        sample_ids=("rfilename",),
        feature_ids=("egprecursorid", "pgproteingroups"),
        long_values=r"pgquantity",
        feature_ids_by_values=((r"pg\w+", "pgproteingroups"), (r"(eg|fg)\w+", "egprecursorid")),
        filters=(RowFilter("egisdecoy", "flagged", rejected=r"(?i:true)"),),
        auxiliary=r"(pg|eg|pep)(nrof|is|qvalue|cscore|run|coverage)\w*",
        quantities=r"(?:pg|eg|pep)\.[a-z]\w+",
    ),
    Export(
        "FragPipe proteins",
        signature=("proteinprobability|toppeptideprobability",),
        feature_ids=("protein", "proteinid"),
        filters=_FRAGPIPE_FILTERS,
        feature_annotations=r"protein(length|probability)|toppeptideprobability|uniquestrippedpeptides",
        summaries=r"(combined|summarized)(total|unique|razor)?",
        auxiliary=r"matchtype|localizationprobability|apex(retentiontime|scannumber)",
        quantities=(
            r"(?:unique |total |razor )?spectral count|match type|localization probability|"
            r"apex (?:retention time|scan number)"
        ),
        decoy_prefixes=("rev_sp|", "rev_tr|", "contam_"),
    ),
    Export(
        "FragPipe peptides and ions",
        signature=("peptidesequence", "prevaa|mappedproteins|assignedmodifications"),
        feature_ids=("modifiedsequence+charge", "modifiedsequence", "peptidesequence"),
        filters=_FRAGPIPE_FILTERS,
        feature_annotations=r"peptidelength|charges|compensationvoltage",
    ),
    Export(
        "FragPipe sites and TMT-Integrator",
        signature=("index", "bestlocalizationprobability|referenceintensity|maxpepprob"),
        feature_ids=("index",),
        filters=_FRAGPIPE_FILTERS,
        feature_annotations=r"numberpsms?|maxpepprob|referenceintensity|bestlocalizationprobability",
    ),
    Export(
        "MSstats input",
        signature=("run", "peptidesequence", "precursorcharge"),
        feature_ids=("peptidesequence+precursorcharge",),
    ),
    Export(
        "MaxQuant",
        signature=("reverse|onlyidentifiedbysite",),
        filters=(RowFilter("reverse|onlyidentifiedbysite", "flagged", rejected=r"(?i:\+|true|yes)"),),
        feature_annotations=r"molweight\w*",
        auxiliary=r"(razor)?(unique)?peptides|sequencecoverage|identificationtype|msmscount|reporterintensitycount",
        quantities=r"ibaq|top3|ms ms count|(?:razor )?(?:unique )?peptides|sequence coverage|identification type",
        decoy_prefixes=("REV__", "CON__"),
    ),
    Export(
        "Olink, long",
        signature=("sampleid", "olinkid|assay", r"olinkid|\w*npx|quantifiedvalue"),
        sample_ids=("sampleid",),
        feature_ids=("assay", "olinkid"),
        long_values=r"npx|quantifiedvalue",
        filters=(
            RowFilter("sampletype", "control_sample", accepted="SAMPLE"),
            RowFilter("assaytype", "control_assay", accepted="assay"),
            RowFilter("sampleqc|assayqc|qcwarning|assaywarning", "quality_control", rejected=r"(?i:fail|excluded)"),
        ),
        control_samples=_OLINK_CONTROLS,
        repeated_control_samples=_OLINK_REPEATED_CONTROLS,
    ),
    Export(
        "Olink, wide",
        signature=("assay", "plateid|qcwarning"),
        control_samples=_OLINK_CONTROLS,
        repeated_control_samples=_OLINK_REPEATED_CONTROLS,
        sample_annotations=(
            r"(incubation|amplification|extension|detection)control\d*|(inc|amp|ext|det)ctrl\d*|plateid|"
            r"qc(warning|deviation\w*)"
        ),
        summaries=r"(max|plate)?lod|[lu]loq|missingdatafreq|lowestquantifiablelevel|assaywarning",
    ),
    Export(
        "Proteome Discoverer and Compound Discoverer",
        feature_annotations=r"mwkda|calcpi|calcmw|coverage|psms|aas",
        auxiliary=r"abundanceratio|abundances(grouped|count)|grouparea|peakrating|gapstatus",
        quantities=r"abundance ratio|abundances?(?: \(?(?:normalized|scaled|grouped|count)\)?)?|peak rating|gap status",
    ),
    Export(
        "MZmine",
        feature_annotations=r"rowid",
        auxiliary=r"peak(rt|mz|status)|rt|mz|\w+range(min|max)|fwhm|(tailing|asymmetry)factor|featurestate|charge|fragmentscans",
        quantities=r"peak (?:height|rt|m z|status)",
    ),
    Export("XCMS", feature_annotations=r"npeaks|mslevel|tstat|fold"),
    Export("MS-DIAL", feature_annotations=r"snaverage|fill|\w*spectrum"),
    Export(
        "MetaboLights",
        feature_annotations=r"databaseidentifier|taxid|reliability|searchenginescore|smallmoleculeabundance\w+",
    ),
    Export(
        "Illumina GenomeStudio",
        feature_annotations=r"mapinfo",
        auxiliary=r"detection|beadstd(err|ev)|avgnbeads|narrays|arraystdev|(min|max)signal",
        quantities=(
            r"(?:avg )?beta(?: value)?|(?:avg |min |max |(?:un)?methylated )signal|signal [ab]|"
            r"detection(?: p ?val(?:ue)?)?|bead std(?:err|ev)|avg nbeads|narrays|array stdev"
        ),
    ),
    Export("featureCounts", feature_annotations=r"chr|strand"),
    Export("salmon", quantities=r"numreads"),
    Export("STAR", summaries=r"n(nofeature|ambiguous|unmapped|multimapping)"),
    Export("HTSeq", summaries=r"nofeature|ambiguous|toolowaqual|notaligned|alignmentnotunique"),
    Export("DESeq2, edgeR and limma", feature_annotations=r"stat|logcpm|aveexpr|lr|dispersion"),
)


def join_patterns(patterns: Iterable[str]) -> str:
    return "|".join(filter(None, patterns))


def find_export(headings: Sequence[str]) -> Export:
    """The entry that describes a table with these normalised `headings`, or else `GENERIC`."""
    lines = "\n".join(headings)
    for export in EXPORTS:
        if export.signature and all(re.search(f"^(?:{part})$", lines, re.MULTILINE) for part in export.signature):
            return export
    return GENERIC

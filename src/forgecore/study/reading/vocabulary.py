"""Headings of things that are not measurements: the general ones, joined with each tool's from `tool_exports`.

A pattern must match a whole heading, after `normalise_heading`. A match that may be a gene symbol (EFS, AGE) is only
evidence, which `layout.clinical_columns` weighs.
"""

import re

from forgecore.study.tool_exports import EXPORTS, join_patterns

_ID = r"(ids?|names?|no|nr|number|barcode)"
_PATIENT = r"(bcr)?(patient|subject|donor|participant|individual|case)"

PATIENT_ID = re.compile(rf"(?!case$){_PATIENT}{_ID}?")
SAMPLE_ID = re.compile(rf"({_PATIENT}|samples?|specimen|animal|mouse|run){_ID}?|{_ID}|barcode|geoaccession")
FEATURE_ID = re.compile(
    rf"(hugo|hgnc|entrez|ensembl|ncbi|external)?(gene?|genes|symbol|probe|probeset|transcript|protein|peptide|"
    rf"metabolite|compound|lipid|feature|mirna|otu|target|tracking|alignment|biochemical)(symbol|groups?|{_ID})?|idref|"
    r"(entrez|ensembl)(id)?|pg(proteingroups|proteinaccessions|genes)|metaboliteidentification|compositeelementref"
)
MASS = re.compile(r"(row|average)?mz(med)?|masstocharge")
ROW_NUMBER = re.compile(rf"|unnamed\d+|index|row{_ID}?")
_STATISTIC = (
    r"basemean\w*|log2?(fc|foldchange)|foldchange|lfcse|(detection|adj|adjusted)?p(val|value)|padj|qvalue|fdr|"
    r"(gene|effective|eff)?length|chromosome(name)?|genomiccoordinate|geneid|genesymbol|transcriptids?"
)
FEATURE_ANNOTATION = re.compile(
    rf"{_STATISTIC}|min|max|sd|cv|fc|log2?ratio|(mean|average|median|stdev)\w+|"
    r"chrom|(gene)?(start|end)(bp|position)?|stop|position|locusid|chemicalshift|width|gc(content)?|"
    r"(protein|gene)?descriptions?|numberof\w+|score|"
    r"(row|average|reference)?(mz|rt|retentiontime)(med|min|max)?|(exact|neutral)?mass|masstocharge|charge|"
    r"(chemical)?formula|smiles|inchi(key)?|adduct(type)?|"
    + join_patterns(export.feature_annotations for export in EXPORTS)
)
# Written for each sample, but not what was measured.
AUXILIARY = re.compile(f"{_STATISTIC}|" + join_patterns(export.auxiliary for export in EXPORTS))
TEST_STATISTIC = frozenset(["t", "B", "F"])  # limma and edgeR; without a logFC beside them they may be samples
SAMPLE_ANNOTATION = re.compile(
    r"age|ageat\w+|ageyears|sex|gender|bmi|batch|plate|stage|grade|(injection|run)order|label|class|group|outcome|"
    r"status|event|time|(os|dfs|dss|dfi|pfs|pfi|rfs|efs|dmfs|(overall)?survival|followup)(time|status|event|days|months|years)?|daysto\w+|"
    r"(vital|survival|disease)status|futime|fustat|response|relapse|recurrence|diagnosis|condition|treatment|subtype|"
    r"(tumou?r)?purity|tumou?r(size|stage|grade)|(body)?weight(kg)?|height(cm)?|rin|pmi|"
    + join_patterns(export.sample_annotations for export in EXPORTS)
)
SUMMARY = re.compile(
    r"(grand)?totals?|total(counts|reads)|sum|mean|average|median|stdev|librarysize|"
    + join_patterns(export.summaries for export in EXPORTS)
)
# Abbreviations of clinical measurements. Some are also genes, proteins or metabolites.
CLINICAL_MEASURE = re.compile(
    r"crp|psa|[hl]dl|hba1c|mmse|moca|ecog|kps|[sd]bp|[wr]bc|alt|ast|ldh|cea|afp|esr|egfr|fev1|ki67|ca125|iq|dose|site|lane|cage"
)
GENE_SYMBOLS = frozenset(["efs", "ids", "crp", "afp", "egfr", "dbp", "kps"])  # those that a pattern here matches
# These are searched for in names as written.
WORD = re.compile(r"(?<![A-Za-z\d])[A-Za-z][a-z]{2,}(?![A-Za-z])")
CLINICAL_TERM = re.compile(
    r"[\W_]((?i:([mnpuµμ]?g|[mnpuµμ]?mol|m?i?u)[\W_](per[\W_])?([dm]?l|m2|mol))|mm|cm|kg|mm[Hh]g|yrs?|pct|%)[)\]]?$|"
    r"(?<![A-Za-z])(?i:score|size|percent(age)?|years|months|weeks|days|duration|stage|grade|status|batch|dose)(?![A-Za-z\d])"
    r"(?<=.{2}[a-z])|[\W_](?i:score|id|index|age|count|level)$|^[Aa]ge[\W_]"
)
# These match cells as written.
NOT_MEASURED = re.compile(r"n\.?[dfq]\.?|filtered|missing|none|#[\w/]+[!?]", re.IGNORECASE)
DECOY_PREFIXES = tuple(prefix for export in EXPORTS for prefix in export.decoy_prefixes)
ACCESSION = re.compile(r"TCGA[-._]|GSM\d|[SED]R[RSX]\d{5}|GTEX[-.]|.*\.(bam|cel|raw|mzml|mzxml|d)$", re.IGNORECASE)

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


def normalise_heading(heading: str) -> str:
    return (heading if heading.isalnum() else _NOT_ALPHANUMERIC.sub("", heading)).casefold()


def is_id_heading(heading: str) -> bool:
    return any(kind.fullmatch(normalise_heading(heading)) for kind in (SAMPLE_ID, FEATURE_ID))

"""One matrix, written the way each tool writes its tables."""

import numpy as np
import pandas as pd
import pytest

from forgecore import read_dataset

SAMPLES = ["K-1", "K-2", "K-3", "T-1", "T-2", "T-3"]
CLASSES = ["ctrl"] * 3 + ["tumour"] * 3
GENES = ["ESR1", "KRT5", "MAX", "SET", "TP53", "VIM", "ALB", "APOE"]
X = np.random.default_rng(0).permutation(480)[:48].reshape(6, 8) + 10.0
LABELS = "sample,type\n" + "".join(f"{s},{c}\n" for s, c in zip(SAMPLES[::-1], CLASSES[::-1], strict=True))


def make_wide_table(*columns, above="", below="", separator="\t"):
    """Columns are 'heading=cell'. {g} is the gene and {n} a number; with {s} or {i}, each sample gets one."""
    spread = []
    for column in columns:
        group = [part.split("=") for part in column.split(" & ")]
        repeats = range(6) if "{s}" in column or "{i}" in column else [0]
        spread += [(i, heading, cell) for i in repeats for heading, cell in group]
    lines = [[heading.format(s=SAMPLES[i], i=i + 1) for i, heading, _ in spread]]
    for j, gene in enumerate(GENES):
        lines.append([cell.format(g=gene, n=1000 + 37 * j + i, x=int(X[i, j])) for i, _, cell in spread])
    return above + "".join(separator.join(format_line) + "\n" for format_line in lines) + below


def make_long_table(*columns, separator="\t", copies=1):
    """A line for each sample and gene. {k} counts the copies, as of a protein's peptides."""
    headings, cells = zip(*(column.split("=") for column in columns), strict=True)
    lines = [
        separator.join(cells).format(s=sample, c=CLASSES[i], g=gene, n=1000 + 37 * j + i + k, x=X[i, j], k=k)
        for i, sample in enumerate(SAMPLES)
        for j, gene in enumerate(GENES)
        for k in range(copies)
    ]
    return "\n".join([separator.join(headings), *lines, ""])


def format_line(*cells, separator="\t"):
    return separator.join(map(str, cells)) + "\n"


MAXQUANT = make_wide_table(
    "Protein IDs={g}",
    "Majority protein IDs={g}",
    "Peptide counts (all)=3;2",
    "Gene names={g}",
    "Number of proteins=2",
    "Peptides={n}",
    "Razor + unique peptides={n}",
    "Peptides {s}=3",
    "Razor + unique peptides {s}=2",
    "Sequence coverage [%]=12.5",
    "Mol. weight [kDa]=5.5",
    "Sequence length={n}",
    "Q-value=0",
    "Score=32.1",
    "Identification type {s}=By MS/MS",
    "Sequence coverage {s} [%]=4.5",
    "Intensity={n}",
    "Intensity {s}={n}",
    "iBAQ={n}",
    "iBAQ {s}={n}",
    "LFQ intensity {s}={x}",
    "MS/MS count {s}=4",
    "MS/MS count=9",
    "Only identified by site=",
    "Reverse=",
    "Potential contaminant=",
    "id={n}",
    "Peptide IDs=1;2",
)
MAXQUANT += MAXQUANT.splitlines()[1].replace("ESR1", "REV__P1") + "\n"
MAXQUANT += MAXQUANT.splitlines()[1].replace("ESR1", "P2").replace("\t\t\t\t", "\t+\t\t\t") + "\n"
FRAGPIPE = make_wide_table(
    "Protein={g}",
    "Protein ID=P{n}",
    "Gene={g}",
    "Protein Length={n}",
    "Organism=Homo sapiens",
    "Protein Probability=1.0000",
    "Top Peptide Probability=0.999",
    "Combined Total Peptides=9",
    "Combined Spectral Count={n}",
    "Combined Unique Spectral Count={n}",
    "{s} Spectral Count=7",
    "{s} Unique Spectral Count=5",
    "{s} Intensity={n}",
    "{s} MaxLFQ Intensity={x}",
    "Indistinguishable Proteins=",
)
EXPORTS = {
    "featureCounts": make_wide_table(
        "Geneid={g}",
        "Chr=chr1;chr1",
        "Start=11;{n}",
        "End={n}",
        "Strand=+;+",
        "Length={n}",
        "/data/star/{s}_Aligned.sortedByCoord.out.bam={x}",
        above='# Program:featureCounts v2.0.6; Command:"-a"\n',
    ),
    "STAR, merged": make_wide_table(
        "gene={g}",
        "{s}ReadsPerGene.out.tab={x}",
        below="".join(
            format_line(name, *range(6)) for name in ["N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"]
        ),
    ),
    "HTSeq": make_wide_table("={g}", "{s}.htseq.counts={x}", below=format_line("__no_feature", *range(6))),
    "salmon, merged": make_wide_table("gene_id={g}", "gene_name=name{n}", "{s}={x}"),
    "RSEM, merged": make_wide_table('="{g}"', '"rsem/{s}.genes.results"={x}'),
    "RSEM with transcripts": make_wide_table("gene_id={g}", "transcript_id(s)=T{n},T1", "{s}={x}"),
    "Firehose": make_wide_table("Hybridization REF={g}", "{s}={x}").replace(
        "ESR1",
        format_line("gene_id", *["normalized_count"] * 6) + "ESR1",
    ),
    "Firehose methylation": make_wide_table("Hybridization REF={g}", "{s}={x} & {s}=A1BG & {s}=16 & {s}={n}").replace(
        "ESR1",
        format_line("Composite Element REF", *["Beta_value", "Gene_Symbol", "Chromosome", "Genomic_Coordinate"] * 6)
        + "ESR1",
    ),
    "Illumina": make_wide_table(
        "TargetID={g}",
        "ProbeID={n}",
        "{s}.AVG_Signal={x} & {s}.Detection Pval=0.01 & {s}.BEAD_STDERR=2.5",
        above="Illumina Inc. GenomeStudio version 1.9.0\nNormalization = none\nArray Content = HT-12\n\n",
    ),
    "Illumina at GEO": make_wide_table("ID_REF={g}", "{s}={x} & Detection Pval=0.01"),
    "DESeq2": make_wide_table(
        "={g}",
        "baseMean={n}.5",
        "log2FoldChange=-1.5",
        "lfcSE=0.2",
        "stat=3.1",
        "pvalue=1e-05",
        "padj=NA",
        "{s}={x}",
        separator=",",
    ),
    "limma": make_wide_table(
        "={g}", "logFC=1.5", "AveExpr=3.5", "t=2.5", "P.Value=0.01", "adj.P.Val=0.1", "B=-1.5", "{s}={x}"
    ),
    "a spreadsheet's statistics": make_wide_table(
        "gene={g}", "{s}={x}", "Mean ctrl={n}", "SD=1.5", "CV=0.{n}", "FC=2.5"
    ),
    "edgeR": make_wide_table("={g}", "logFC=1.5", "logCPM=3.5", "F=2.5", "PValue=0.01", "FDR=0.1", "{s}={x}"),
    "core facility": (
        make_wide_table("gene_id={g}", "{s}_count={n}", "{s}_fpkm={x}", "gene_chr=1", "gene_start={n}"),
        "fpkm",
    ),
    "MaxQuant": (MAXQUANT, "LFQ intensity"),
    "FragPipe": (FRAGPIPE, "MaxLFQ Intensity"),
    "TMT-Integrator": make_wide_table(
        "Index={g}", "NumberPSM=12", "MaxPepProb=1", "ReferenceIntensity=20.5", "{s}={x}"
    ),
    "DIA-NN matrix": make_wide_table(
        "Protein.Group={g}",
        "Protein.Names={g}_HUMAN",
        "Genes={g}",
        "First.Protein.Description=A protein",
        "N.Sequences=4",
        "N.Proteotypic.Sequences=3",
        r"D:\raw\{s}.raw={x}",
    ),
    "DIA-NN report": make_long_table(
        r"File.Name=D:\{s}.raw",
        "Run={s}",
        "Protein.Group={g}",
        "Genes={g}",
        "PG.MaxLFQ={x}",
        "Precursor.Id=PEP{g}{k}",
        "Q.Value=0.001",
        "RT={n}",
        copies=2,
    ),
    "Spectronaut pivot": make_wide_table(
        "PG.ProteinGroups={g}",
        "PG.Qvalue=0.001",
        "PG.MolecularWeight={n}",
        "[{i}] {s}.raw.PG.NrOfPrecursorsIdentified=3",
        "[{i}] {s}.raw.PG.Quantity={x}",
    ),
    "Spectronaut report": make_long_table(
        "R.Condition={c}",
        "R.FileName={s}",
        "R.Replicate=1",
        "PG.ProteinGroups={g}",
        "PG.Quantity={x}",
    ),
    "Proteome Discoverer": (
        make_wide_table(
            "Checked=False",
            "Master=Master Protein",
            "Accession={g}",
            "Description=A protein {n}",
            "Coverage [%]=12",
            "# Peptides=4",
            "# PSMs={n}",
            "MW [kDa]=5.5",
            "calc. pI=6.5",
            "Abundance Ratio: (T) / (K)=1.5",
            "Abundance: F{i}: Sample, {s}={n}",
            "Abundances (Normalized): F{i}: Sample, {s}={x}",
            "Found in Sample: [S{i}] F{i}: Sample=High",
            "# Protein Groups=1",
        ),
        "Abundances (Normalized)",
    ),
    "Olink, long": make_long_table(
        "SampleID={s}",
        "Index=1",
        "OlinkID=OID{g}",
        "UniProt=P{g}",
        "Assay={g}",
        "MissingFreq=0.01",
        "Panel=Oncology",
        "PlateID=p1",
        "QC_Warning=PASS",
        "LOD=0.5",
        "NPX={x}",
        separator=";",
    ),
    "Olink, wide": (
        "My project\tOlink NPX Manager 2.1\nNPX data\n"
        + format_line("Panel", *["Olink Oncology"] * 10)
        + format_line("Assay", *GENES, "Plate ID", "QC Warning")
        + format_line("Uniprot ID", *[f"P{j}" for j in range(8)], "", "")
        + format_line("OlinkID", *[f"OID{j}" for j in range(8)], "", "")
        + "\n"
        + "".join(format_line(sample, *X[i], "plate1", "Pass") for i, sample in enumerate(SAMPLES))
        + "\n"
        + format_line("LOD", *[0.5] * 8, "", "")
        + format_line("Missing Data freq.", *["0%"] * 8, "", "")
    ),
    "Olink with its controls": make_long_table("SampleID={s}", "Assay={g}", "NPX={x}")
    + "".join(format_line(sample, "Incubation control 1", 0.5) for sample in SAMPLES),
    "GISTIC": make_wide_table("Gene Symbol={g}", "Locus ID={n}", "Cytoband=1p36.33", "{s}={x}"),
    "tidy": make_long_table("sample={s}", "gene={g}", "value={x}", separator=","),
    "MetaboLights": make_wide_table(
        "database_identifier=CHEBI:{n}",
        "chemical_formula=C{n}H4",
        "smiles=",
        "metabolite_identification={g}",
        "mass_to_charge={n}.5",
        "charge=1",
        "retention_time=3.5",
        "taxid=9606",
        "search_engine_score=",
        "smallmolecule_abundance_sub=",
        "{s}={x}",
    ),
    "MZmine 2": make_wide_table(
        "row ID={n}",
        "row m/z={n}.5",
        "row retention time=2.5",
        "row identity (main ID)={g}",
        "{s}.mzML Peak area={x}",
        "=",
        separator=",",
    ),
    "MZmine 3": (
        make_wide_table(
            "id={n}",
            "area={n}",
            "rt=2.5",
            "mz_range:min={n}.1",
            "mz={n}.5",
            "compound_db_identity:compound_name={g}",
            "datafile:{s}.mzML:feature_state=DETECTED & datafile:{s}.mzML:rt=2.5 & datafile:{s}.mzML:area={x} & "
            "datafile:{s}.mzML:height={n}",
            separator=",",
        ),
        "area",
    ),
    "XCMS": make_wide_table(
        "={n}",
        "name={g}",
        "fold=1.5",
        "tstat=2.5",
        "pvalue=0.01",
        "mzmed={n}.5",
        "mzmin={n}.4",
        "mzmax={n}.6",
        "rtmed=30.5",
        "rtmin=29.5",
        "rtmax=31.5",
        "npeaks=6",
        "ctrl=3",
        "tumour=3",
        "{s}={x}",
    ),
    "MS-DIAL": make_wide_table(
        "Alignment ID={n}",
        "Average Rt(min)=2.5",
        "Average Mz={n}.5",
        "Metabolite name={g}",
        "Fill %=1",
        "S/N average=20.5",
        "MS/MS spectrum=50.1:20",
        "{s}={x}",
        "ctrl={n}",
        "tumour={n}",
        above=format_line(*[""] * 6, "Class", *CLASSES, "NA", "NA")
        + format_line(*[""] * 6, "File type", *["Sample"] * 6, "NA", "NA")
        + format_line(*[""] * 6, "Injection order", *range(1, 7), "NA", "NA")
        + format_line(*[""] * 6, "Batch ID", *[1] * 6, "Average", "Average"),
    ),
    "mwTab": make_wide_table(
        "Samples={g}",
        "{s}={x}",
        above="#METABOLOMICS WORKBENCH STUDY_ID:ST1\nVERSION  \t1\n"
        + "".join(f"SUBJECT_SAMPLE_FACTORS  \t-\t{s}\ttype:{CLASSES[i]} | Sex:F\n" for i, s in enumerate(SAMPLES))
        + "MS_METABOLITE_DATA:UNITS\tarea\nMS_METABOLITE_DATA_START\n",
        below="MS_METABOLITE_DATA_END\n#END\n",
    ).replace("T-3\nESR1", "T-3\n" + format_line("Factors", *[f"type:{c}" for c in CLASSES]) + "ESR1"),
    "GCT": make_wide_table("Name={g}", "Description=na", "{s}={x}", above="#1.2\n8\t6\n"),
    "cBioPortal": make_wide_table("Hugo_Symbol={g}", "Entrez_Gene_Id={n}", "{s}={x}"),
}


@pytest.fixture
def read(tmp_path):
    def read(text, labels=LABELS, label_column="type", **options):
        (tmp_path / "matrix.txt").write_text(text)
        (tmp_path / "labels.csv").write_text(labels or "")
        return read_dataset(tmp_path / "matrix.txt", labels and tmp_path / "labels.csv", label_column, **options)

    return read


def assert_clean(data):
    assert list(data.y.items()) == list(zip(SAMPLES, CLASSES, strict=True))
    assert list(data.X.columns) == GENES
    np.testing.assert_array_equal(data.X, X)


def get_export(tool):
    return EXPORTS[tool] if isinstance(EXPORTS[tool], tuple) else (EXPORTS[tool], None)


@pytest.mark.parametrize("tool", EXPORTS)
def test_an_export_gives_the_clean_matrix(read, tool):
    text, values = get_export(tool)
    assert_clean(read(text, values=values))


@pytest.mark.parametrize("tool", EXPORTS)
def test_without_labels_no_annotation_becomes_a_sample(read, tool):
    text, values = get_export(tool)
    data = read(text, None, None, values=values, expected_features=GENES)
    assert list(data.X.columns) == GENES
    np.testing.assert_array_equal(data.X, X)


@pytest.mark.parametrize("tool", [tool for tool in EXPORTS if get_export(tool)[1]])
def test_several_kinds_of_values_need_a_choice(read, tool):
    text, values = get_export(tool)
    with pytest.raises(ValueError, match="`values") as error:
        read(text)
    assert values in str(error.value)


@pytest.mark.parametrize(
    ("tool", "column"), [("mwTab", "type"), ("MS-DIAL", "Class"), ("Spectronaut report", "R.Condition")]
)
def test_labels_come_from_the_export_itself(read, tool, column):
    assert_clean(read(EXPORTS[tool], None, column))


def test_a_long_table_with_two_values_for_one_cell_raises(read):
    with pytest.raises(ValueError, match="different values of value for ESR1 in K-1"):
        read(EXPORTS["tidy"] + "K-1,ESR1,0.5\n")


PER_SAMPLE = {
    "salmon": ("{s}/quant.sf", "Name\tEffectiveLength\tTPM\tNumReads\n", "{g}\t750.5\t1.5\t{x}\n", "NumReads"),
    "RSEM": ("{s}.genes.results", "gene_id\ttranscript_id(s)\texpected_count\tTPM\n", "{g}\tT1\t7\t{x}\n", "TPM"),
    "HTSeq": ("{s}.counts.txt", "", "{g}\t{x:.0f}\n", None),
    "HTSeq with names": ("{s}.counts.txt", "", "{g}\tname of {g}\t{x:.0f}\n", None),
    "numbered samples": ("{s}.txt", "gene\t101\n", "{g}\t{x:.0f}\n", None),
    "STAR": ("{s}_ReadsPerGene.out.tab", "N_unmapped\t5\t5\t5\n", "{g}\t9\t8\t{x:.0f}\n", "column 4"),
}


@pytest.mark.parametrize(("name", "header", "row", "values"), PER_SAMPLE.values(), ids=PER_SAMPLE)
def test_a_directory_with_a_file_for_each_sample(tmp_path, name, header, row, values):
    (labels := tmp_path / "labels.csv").write_text(LABELS)
    for i, sample in enumerate(SAMPLES):
        path = tmp_path / "counts" / name.format(s=sample)
        path.parent.mkdir(parents=True, exist_ok=True)
        rows = [row.format(g=gene, x=X[i, j]) for j, gene in enumerate(GENES)]
        path.write_text(header + "".join(rows[::-1] if i == 2 else rows))
    assert_clean(read_dataset(tmp_path / "counts", labels, "type", values=values))
    if values:
        with pytest.raises(ValueError, match="`values"):
            read_dataset(tmp_path / "counts", labels, "type")
    path.write_text(header + "".join(rows[:-1]))
    with pytest.raises(ValueError, match="other features"):
        read_dataset(tmp_path / "counts", labels, "type", values=values)


@pytest.mark.parametrize("suffix", [".xlsx", ".ods"])
def test_a_workbook_with_labels_on_another_sheet(tmp_path, suffix):
    matrix = pd.DataFrame(X.T, pd.Index(GENES, name="gene"), SAMPLES)
    with pd.ExcelWriter(path := tmp_path / f"study{suffix}") as book:
        matrix.to_excel(book, sheet_name="raw", startrow=2, startcol=1)
        (matrix + 1).to_excel(book, sheet_name="shifted")
        pd.DataFrame({"sample": SAMPLES, "type": CLASSES}).to_excel(book, sheet_name="samples", index=False)
    assert_clean(read_dataset(path, None, "type", sheet="raw"))
    with pytest.raises(ValueError, match=r"raw, shifted.*`sheet"):
        read_dataset(path, None, "type")


@pytest.mark.parametrize("writer", ["to_parquet", "to_feather"])
def test_a_data_frame_file(tmp_path, writer):
    getattr(pd.DataFrame(X, SAMPLES, GENES).assign(type=CLASSES), writer)(tmp_path / "study")
    assert_clean(read_dataset(tmp_path / "study", None, "type"))
    getattr(pd.DataFrame(X, SAMPLES, GENES, "Int64").assign(type=CLASSES).mask(np.eye(6, 9) > 0), writer)(
        tmp_path / "gaps"
    )
    np.testing.assert_array_equal(read_dataset(tmp_path / "gaps", None, "type").X, np.where(np.eye(6, 8), np.nan, X))


def test_anndata_with_layers(tmp_path):
    anndata = pytest.importorskip("anndata")
    obs, var = pd.DataFrame({"type": CLASSES, "age": range(6)}, SAMPLES), pd.DataFrame(index=GENES)
    anndata.AnnData(X + 1, obs, var, layers={"counts": X}).write_h5ad(path := tmp_path / "study.h5ad")
    assert_clean(data := read_dataset(path, None, "type", values="counts"))
    assert data.clinical["age"].tolist() == list("012345")
    with pytest.raises(ValueError, match="`values"):
        read_dataset(path, None, "type")


def test_clinical_numbers_beside_the_features(read):
    genes = pd.DataFrame(X + 0.5, pd.Index(SAMPLES, name="id"), GENES)
    clinical = pd.DataFrame({"PSA": X[:, 0] / 7, "age": range(6), "type": CLASSES, "dose": range(6)}, genes.index)
    data = read(clinical.join(genes).to_csv(), None)
    assert list(data.X.columns) == GENES
    assert list(data.clinical.columns) == ["id", "PSA", "age", "type", "dose"]
    assert "Excluded 2 columns of annotations or summaries: PSA, age" in data.notes[1]
    assert "Excluded dose as clinical" in data.notes[2]


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    ("genes", "clinical"),
    [
        (X + 0.5, {"days": [310, 95, 1200, 44, 7, 800], "died": [0, 0, 1, 1, 1, 0]}),
        (X, {"OS": [0, 0, 1, 1, 1, 0], "PFI.time": X[:, 0] / 7, "tumor_purity": X[:, 1] / 500}),
        (X, {"is_case": [0, 0, 0, 1, 1, 1]}),
    ],
    ids=["whole numbers", "usual headings", "the label as a code"],
)
def test_clinical_numbers_do_not_become_features(read, genes, clinical, transposed):
    table = pd.DataFrame(genes, SAMPLES, GENES).assign(**clinical)
    data = read((table.T if transposed else table).to_csv())
    assert list(data.X.columns) == GENES
    assert all(name in " ".join(data.notes) for name in clinical)


def test_a_column_that_the_clinical_table_has_too_is_no_feature(read):
    clinical = pd.DataFrame({"type": CLASSES, "PSA": X[:, 0] / 7, "TP53": [0, 1] * 3}, SAMPLES)
    matrix = pd.DataFrame(X, SAMPLES, GENES).assign(PSA=clinical["PSA"])
    assert_clean(read(matrix.to_csv(), clinical.to_csv()))
    assert_clean(read(matrix[GENES].to_csv(), matrix.assign(type=CLASSES).to_csv()))


def test_genes_that_resemble_clinical_numbers_stay(read):
    mutations = pd.DataFrame(X % 2, SAMPLES, GENES).assign(APOE=[0, 0, 0, 1, 1, 1])
    assert list(read(mutations.to_csv()).X.columns) == GENES
    new_cohort = pd.DataFrame(X + 0.5, SAMPLES, GENES).assign(APOE=range(6))
    assert list(read(new_cohort.to_csv(), None, None, expected_features=GENES).X.columns) == GENES


def test_geo_with_two_channels_and_unmatched_quotes(read):
    def entry(name, cells):
        return format_line(f"!Sample_{name}", *(f'"{cell}"' for cell in cells))

    text = (
        '!Series_title\t"A study"\n!Series_summary\t"Broken\rover\ttwo lines"\n\n'
        + entry("geo_accession", SAMPLES)
        + entry("characteristics_ch2", ["type: reference"] * 6)
        + entry("description", ['a 2"', "b\rc", *"defg"])
        + entry("characteristics_ch1", [f"type: {label}" for label in CLASSES])
        + make_wide_table(
            "ID_REF={g}", "{s}={x}", above="!series_matrix_table_begin\n", below="!series_matrix_table_end\n"
        )
    )
    assert_clean(data := read(text, None))
    assert set(data.clinical["type ch2"]) == {"reference"}
    assert data.clinical["description"].tolist()[2:] == list("defg")


def test_cls_labels_in_another_case_are_not_assigned_by_order(tmp_path):
    (tmp_path / "study.gct").write_text(EXPORTS["GCT"])
    (tmp_path / "study.cls").write_text("6 2 1\n# tumour ctrl\n" + " ".join(CLASSES).upper())
    assert_clean(read_dataset(tmp_path / "study.gct", tmp_path / "study.cls"))


def test_a_download_from_the_gdc(tmp_path):
    sheet = format_line("File ID", "File Name", "Case ID", "Sample Type")
    for i, label in enumerate(CLASSES):
        (logs := tmp_path / f"gdc/id-{i}/logs").mkdir(parents=True)
        name = f"f{i}.rna_seq.augmented_star_gene_counts.tsv"
        (logs / f"{name}.parcel").write_bytes(b"\x80\x04")
        (logs.parent / name).write_text(
            "# gene-model: GENCODE v36\n"
            + format_line("gene_id", "gene_name", "gene_type", "unstranded", "tpm_unstranded")
            + format_line("N_unmapped", "", "", 9, "")
            + "".join(format_line(gene, gene, "lncRNA", int(X[i, j]), 1.5) for j, gene in enumerate(GENES))
        )
        sheet += format_line(f"id-{i}", name, f"P{i % 3}", label)
    (tmp_path / "sheet.tsv").write_text(sheet)
    data = read_dataset(tmp_path / "gdc", tmp_path / "sheet.tsv", "Sample Type", values="unstranded")
    np.testing.assert_array_equal(data.X, X)
    assert (data.y.tolist(), data.groups.tolist()) == (CLASSES, ["P0", "P1", "P2"] * 2)


def test_labels_in_rows_or_without_a_header(read):
    matrix = EXPORTS["cBioPortal"]
    assert_clean(
        read(
            matrix,
            format_line("Hybridization REF", *SAMPLES) + format_line("age", *range(6)) + format_line("type", *CLASSES),
        )
    )
    coded = "".join(format_line(sample, i // 3) for i, sample in enumerate(SAMPLES))
    assert read(matrix, coded, None).y.tolist() == [0, 0, 0, 1, 1, 1]


def test_a_workbook_with_a_row_of_labels(tmp_path):
    rows = [["Sample", *SAMPLES], ["Label", *CLASSES], *([gene, *X[:, j]] for j, gene in enumerate(GENES))]
    pd.DataFrame(rows).to_excel(tmp_path / "study.xlsx", header=False, index=False)
    assert_clean(read_dataset(tmp_path / "study.xlsx", None, "Label"))


def test_unidentified_peaks_are_named_by_their_mass(read):
    data = read(make_wide_table("mz={n}.55", "rt=1.5", "{s}={x}"))
    np.testing.assert_array_equal(data.X, X)
    assert data.X.columns[0] == "1000.55"
    assert "Took the numbers in mz as names" in data.notes[1]


@pytest.mark.parametrize(
    "text",
    [
        make_wide_table("Name={g}", "Length={n}", "TPM=1.5", "NumReads={x}"),
        make_wide_table("={g}", "={x}").partition("\n")[2],
    ],
)
def test_one_sample_of_a_quantifier_is_not_a_matrix(read, text):
    with pytest.raises(ValueError, match="give their folder"):
        read(text, None, None, expected_features=GENES)

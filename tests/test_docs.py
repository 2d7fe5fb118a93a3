"""The README and the manual say what the code does."""

import json
import pkgutil
import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

import forgecore
from forgecore.cli import main
from forgecore.cli.arguments import build_parser

ROOT = Path(__file__).resolve().parents[1]
README, DOCS = ROOT / "README.md", ROOT / "docs"
TUTORIAL = DOCS / "tutorial.md"
PAGES = [README, *sorted(DOCS.glob("*.md"))]
XENA_NAMES = {"Basal": "Basal-like", "Her2": "HER2-enriched", "LumA": "Luminal A", "LumB": "Luminal B"}
AUC_TOLERANCE = 0.005  # instruction sets round differently


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", read(page), re.MULTILINE | re.DOTALL)


def commands(page):
    """The arguments of each `forgecore` command in the page's shell blocks."""
    script = "".join(blocks(page, "sh")).replace("\\\n", "")
    return [shlex.split(line, comments=True) for line in re.findall(r"(?:^|/bin/)forgecore (.*)", script, re.MULTILINE)]


def run_python(page):
    names = {}
    exec(compile("".join(blocks(page, "python")), page.name, "exec"), names)
    return names


def shown_aucs(block):
    return pytest.approx([float(number) for number in re.findall(r"0\.\d{3}", block)], abs=AUC_TOLERANCE)


@pytest.fixture
def tutorial_files(shared, tmp_path, monkeypatch):
    """The BRCA subset in the working folder, named and labelled as the tutorial's downloads are."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(shared / "data/brca/expression.tsv.gz", tmp_path)
    clinical = pd.read_csv(shared / "data/brca/clinical.tsv", sep="\t")
    clinical["PAM50_mRNA_nature2012"] = clinical.pop("subtype").map(XENA_NAMES)
    clinical.to_csv("clinical.tsv", sep="\t", index=False)


def test_readme_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_python(README)
    assert names["scores"].auc_interval[0] > 0.5
    X = names["data"].X
    assert (forgecore.load("model.forge").predict(X) == names["model"].predict(X)).all()


def test_tutorial_commands(tutorial_files):
    assert [main(arguments) for arguments in commands(TUTORIAL)] == [0, 0]
    metrics = json.loads(read(Path("subtypes/metrics.json")))
    assert [metrics["auc"], *metrics["auc_interval"], metrics["p_value"]] == shown_aucs(blocks(TUTORIAL, "text")[0])
    directions = pd.read_csv("subtypes/features.csv", index_col="feature")["direction"].head(20)
    assert directions[["CCNA2", "ESR1"]].tolist() == ["lower in LumA", "lower in Basal"]
    calls = pd.read_csv("calls.csv")
    assert len(calls) == 504
    assert set(calls["predicted"]) == set(XENA_NAMES)


def test_tutorial_python(tutorial_files):
    names = run_python(TUTORIAL)
    assert [names["study"].evaluation.auc, names["held_out"].auc] == shown_aucs(blocks(TUTORIAL, "text")[1])
    assert Path("cfnforest/report.html").is_file()


def test_every_command_parses():
    shown = [arguments for page in PAGES for arguments in commands(page) if not arguments[0].startswith("--")]
    assert {build_parser().parse_args(arguments).command for arguments in shown} == {"demo", "run", "predict"}


def test_api_page_has_every_public_name_and_every_import_of_the_examples():
    listed = [
        pkgutil.resolve_name(name)
        for name in re.findall(r"^::: (?!forgecore\.torch)(\S+)", read(DOCS / "api.md"), re.MULTILINE)
    ]
    code = "".join(block for page in PAGES for block in blocks(page, "python"))
    imports = [("forgecore", ", ".join(forgecore.__all__)), *re.findall(r"from (forgecore\S*) import (.*)", code)]
    wanted = [f"{module}:{name}" for module, names in imports for name in names.split(", ")]
    assert [name for name in wanted if pkgutil.resolve_name(name) not in listed] == []


def test_readme_links_to_every_page_and_to_nothing_absent():
    targets = {ROOT / target for target in re.findall(r"\]\((?!https?:)([^)#]+)", read(README))}
    assert [target for target in targets if not target.exists()] == []
    assert set(PAGES) - targets == {README, DOCS / "index.md"}


def test_architecture_has_a_row_for_every_folder_of_code():
    rows = set(re.findall(r"^\| `(\S+)` \|", read(DOCS / "architecture.md"), re.MULTILINE))
    files = [file for pattern in ("src/**/*.py", "cpp/**/*.?pp", "benchmarks/**/*.py") for file in ROOT.glob(pattern)]
    assert {file.parent.relative_to(ROOT).as_posix() for file in files} - rows == set()

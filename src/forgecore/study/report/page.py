"""Choosing what the page shows, and filling in its template."""

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from forgecore.arrays import Indices
from forgecore.formatting import format_count
from forgecore.models.fnt.cfnforest import CFNForestClassifier
from forgecore.study.analysis import Study
from forgecore.study.edges import select_spread_rows
from forgecore.study.evaluation import ClassEvaluation
from forgecore.study.genes import SHORTLIST_RULE
from forgecore.study.report import gene_plots, score_plots, text
from forgecore.study.report.drawing import label, report_style
from forgecore.study.report.methods import methods, settings

_TABLE_GENES, _HEAT_MAP_GENES, _GENE_SETS = 1000, 30, 25
_HEAT_MAP_SAMPLES = 600


def render(study: Study) -> str:
    templates = Environment(
        loader=PackageLoader(__package__, ""), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters.update(number=_number, format_count=format_count, label=label)
    evaluations = {text.model_name(study): study.evaluation} | study.baselines
    table_evaluations = {text.model_name(study): study.evaluation}
    if study.networks_alone:
        table_evaluations["networks alone"] = study.networks_alone
    rows = select_spread_rows(study.evaluation.y, _HEAT_MAP_SAMPLES)
    with report_style():
        figures = _score_figures(study, evaluations) | _gene_figures(study, rows)
    (n_samples, n_features), n_classes = study.data.X.shape, len(study.model.classes_)
    return templates.get_template("report.html").render(
        study=study,
        title=f"{format_count(n_samples, 'sample')}, {format_count(n_features, 'feature')}, {n_classes} classes",
        model_name=text.model_name(study),
        verdict=text.verdict(study),
        above_chance=text.is_above_chance(study),
        evaluations=table_evaluations | study.baselines,
        interactions=study.model.model_.interactions() if study.networks_alone else None,
        comparisons=text.comparisons(study),
        figures=figures,
        n_shown=rows.size,
        genes=study.genes.head(_TABLE_GENES),
        shortlist=study.genes["feature"][study.genes["shortlisted"]].tolist(),
        shortlist_rule=SHORTLIST_RULE,
        enrichment=None if study.enrichment is None else study.enrichment.head(_GENE_SETS),
        methods=methods(study),
        settings=settings(study),
    )


def _score_figures(study: Study, evaluations: dict[str, ClassEvaluation]) -> dict[str, str]:
    curves = score_plots.curves(evaluations)
    figures = {
        "roc": score_plots.roc(curves),
        "precision_recall": score_plots.precision_recall(curves),
        "calibration": score_plots.calibration(study.evaluation),
        "confusion": score_plots.confusion(study.evaluation),
    }
    if study.permutation is not None:
        figures["permutation"] = score_plots.permutation(study.permutation)
    if study.panel is not None and len(study.panel):
        figures["panel"] = score_plots.panel(study.panel, study.evaluation.auc)
    if study.external is not None:
        if study.external.y.nunique() > 1:
            figures["external_roc"] = score_plots.roc(score_plots.curves({text.model_name(study): study.external}))
        figures["external_confusion"] = score_plots.confusion(study.external)
    return figures


def _gene_figures(study: Study, rows: Indices) -> dict[str, str]:
    model, classes, y = study.model.model_, study.evaluation.probabilities.columns, study.evaluation.y.iloc[rows]
    prepared = study.model.prepare(study.data.X if len(y) == len(study.data.X) else study.data.X.iloc[rows])
    figures = {}
    if top := [name for name in study.genes["feature"].head(_HEAT_MAP_GENES) if name in prepared]:
        figures["heat_map"] = gene_plots.heat_map(prepared[top], y, classes)
    if study.edges is not None:
        edges = study.edges[study.edges["source"] != study.edges["target"]]
        if len(pairs := gene_plots.strongest_pairs(edges, study.genes)):
            figures["graph"] = gene_plots.graph(pairs, study.genes, classes)
    elif isinstance(model, CFNForestClassifier):
        figures["trees"] = gene_plots.trees(model, prepared.columns)
    return figures


def _number(value: float, form: str = ".3f") -> str:
    return "–" if pd.isna(value) else format(value, form).replace("-", "−")

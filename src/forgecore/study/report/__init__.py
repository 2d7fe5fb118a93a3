"""report.html: a study as one page that works offline."""

from forgecore.study.analysis import Study
from forgecore.study.report.text import verdict

__all__ = ["render_report", "verdict"]


def render_report(study: Study) -> str:
    """The whole page, with its figures, style and script inside. Save it as UTF-8."""
    from forgecore.study.report.page import render  # Matplotlib is slow to load, and `verdict` does without it

    return render(study)

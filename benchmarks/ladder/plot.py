"""The plot of the implementations' speed-ups."""

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

GREY, BLUE = "#999999", "#0072b2"


def save_speedup_plot(seconds, path):
    """One panel of speed-ups over Python for each job. `seconds` is keyed by implementation, then by job."""
    implementations, jobs = list(seconds), seconds["Python"]
    figure = Figure(figsize=(12, 3), layout="constrained")
    panels = figure.subplots(1, len(jobs), sharex=True, sharey=True, squeeze=False)[0]
    for panel, (job, python_seconds) in zip(panels, jobs.items(), strict=True):
        for row, implementation in enumerate(implementations):
            if job in seconds[implementation]:
                ratio = python_seconds / seconds[implementation][job]
                panel.plot(ratio, row, "o", color=BLUE if implementation.startswith("core") else GREY)
                panel.annotate(f"{ratio:,.0f}×", (ratio, row), (6, -3), textcoords="offset points")
        panel.set(title=job, xscale="log", xlim=(0.6, 8000))
        panel.xaxis.set_minor_locator(NullLocator())
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(implementations)), implementations)
    panels[0].set_ylim(len(implementations) - 0.5, -0.5)
    figure.supxlabel("speed-up over Python", fontsize="medium")
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=110)

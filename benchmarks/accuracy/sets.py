"""The 26 real sets whose classes all have 7 or more samples, and their split.

Sets that share a matrix, patients or a study form one cohort. In alphabetical order, the middle cohort of every three
is held out. Defaults are chosen on the others alone.
"""

from functools import cache
from pathlib import Path

import numpy as np

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"

COHORTS = (
    ("dlbcl_chop_survival_3y", "dlbcl_rchop_survival_3y"),
    ("gravier_breast_event_5y",),
    ("mtbls90_plasma_sex",),
    ("pomeroy_cns_outcome",),
    ("skf_allaml",),
    ("skf_arcene",),
    ("skf_colon",),
    ("skf_glioma",),
    ("skf_prostate_ge",),
    ("skf_tox_171",),
    ("st000369_serum_lung_cancer",),
    ("tcga_acc_rnaseq_survival_3y",),
    ("tcga_brca_mirna_survival_3y", "tcga_brca_mrna_survival_3y", "tcga_brca_pam50", "tcga_brca_rnaseq_pam50_100"),
    ("tcga_gbm_mirna_subtype", "tcga_gbm_rnaseq_subtype", "tcga_gbm_subtype"),
    ("tcga_kirc_mirna_survival_3y",),
    ("tcga_luad_subtype",),
    ("tcga_lusc_subtype",),
    ("tcga_stad_subtype",),
    ("tcga_uvm_rnaseq_scna_subtype",),
    ("vantveer_metastasis_5y",),
)
ALL = tuple(name for cohort in COHORTS for name in cohort)
HELD_OUT = tuple(name for cohort in COHORTS[1::3] for name in cohort)
TUNING = tuple(name for name in ALL if name not in HELD_OUT)
GROUPS = {"tuning": TUNING, "held-out": HELD_OUT, "all": ALL}


@cache
def load_dataset(set_name: str) -> tuple[np.ndarray, np.ndarray]:
    """The float32 matrix, which may hold NaN, and class codes from 0. Callers share them, so they are read-only."""
    with np.load(DATA / f"{set_name}.npz") as file:
        X, y = file["X"], np.unique(file["y"], return_inverse=True)[1]
    X.flags.writeable = y.flags.writeable = False
    return X, y

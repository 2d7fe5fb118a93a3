"""What happens to a matrix between the file and the model, learned from the training rows alone."""

from forgecore.study.preparation.prepared_model import PreparedModel
from forgecore.study.preparation.transformer import Preparation

__all__ = ["Preparation", "PreparedModel"]

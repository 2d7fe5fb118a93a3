"""The masked layer as a torch module, and the engine that trains our network with torch."""

from forgecore.extras import import_extra

import_extra("torch")

from forgecore.torch.layer import GraphLinear  # noqa: E402

__all__ = ["GraphLinear"]

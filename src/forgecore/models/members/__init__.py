"""The linear members of a stack: a dense ridge, and a lasso with product terms."""

DEFAULT_SHARES = 0.45, 0.45, 0.1
"""The prior weights of the main model, the dense member and the sparse member."""

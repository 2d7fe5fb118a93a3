"""The estimators: thin scikit-learn classes over the native core, with fitted state as plain arrays."""

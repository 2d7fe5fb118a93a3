"""The workflow around the estimators: file -> Dataset -> folds -> results, and a second cohort."""

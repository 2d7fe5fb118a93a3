"""Files to a Dataset.

`formats` turns a file into a raw `Table`, with the help of `text`. What follows is shared by all formats: `layout`
finds the samples, features and values in it, `samples` gives each sample its class, and `dataset` joins the steps.
"""

from forgecore.study.reading.dataset import read_dataset

__all__ = ["read_dataset"]

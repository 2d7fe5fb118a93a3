"""Bytes to `lines`, lines to records (`dialect`), records to numbers (`cells`); `delimited` joins the three."""

"""Feature graphs, and the adapters that draw them from tree ensembles."""

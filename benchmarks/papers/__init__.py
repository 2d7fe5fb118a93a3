"""The experiments of the forgeNet and CFNForest papers. Each module that docs/papers.md names is a command."""

"""Flexible neural trees, and CFNForest's cascade of them (Zhong, Meng and Chen, 2021)."""

"""Five algorithms in plain Python, in Cython, in NumPy and in our core, and the limits of the CPU."""

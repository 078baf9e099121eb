"""Finite Markov decision processes: the type, readers and the exact solver."""

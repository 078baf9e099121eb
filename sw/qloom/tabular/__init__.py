"""Tabular training runs and sweeps, on any backend."""

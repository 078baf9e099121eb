"""Bundles of networks, on the engine."""

"""Agents: the drivers, monitors and sequencers of each interface."""

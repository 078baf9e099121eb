"""Bundles of Q-tables: frozen, or in a core that goes on learning."""

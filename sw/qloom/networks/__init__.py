"""Policy networks in floating point: what they are, and how they are read."""

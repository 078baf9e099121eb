"""The network engine: its size, its tables, and the way to load and simulate it."""

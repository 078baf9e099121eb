"""The environment for any block that takes an input and gives an output each clock."""

"""The environment for qloom_core, its scoreboard and its sequences."""

"""The environment for qloom_engine, its scoreboard and its sequences."""

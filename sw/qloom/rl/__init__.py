"""Learners for networks, in torch. Each works in rounds, and can stop and resume between two."""

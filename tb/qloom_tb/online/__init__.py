"""The bench of the online learner, with or without its bus."""

"""The functions that `qloom` exports and the command line calls, and what a SOURCE may be."""

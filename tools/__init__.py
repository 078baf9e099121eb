"""Scripts that only qloom's developers run."""

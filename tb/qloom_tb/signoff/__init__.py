"""The evidence for signing the RTL off: the test plan, regressions, proofs and mutations."""

"""The pyuvm bench, which checks the RTL bit for bit against the golden models."""

PERIOD_NS = 10

"""Bundles: a policy as files for an FPGA project, and the ways to check and to run one."""

"""Bit-exact golden models of the RTL. `qloom_model.NAME` models `qloom_NAME.v`.

The models are untimed. Given float tables in place of integer ones, the same functions are the
floating-point reference.
"""

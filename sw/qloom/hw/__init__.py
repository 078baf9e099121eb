"""The hardware from Python: register driver, Verilator binding, tools and synthesis."""

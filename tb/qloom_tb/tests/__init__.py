"""The pyuvm tests. `qloom_tb.plan` says on which designs each module runs."""

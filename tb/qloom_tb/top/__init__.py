"""What the benches of the core and of the engine share: both have a bus and two streams."""

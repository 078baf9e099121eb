"""What the benches of the tops share: two streams, and on most a bus."""

"""What a typed text may mean: a number, the bits of one, a formula or a list."""

"""Long sums and dot products, with every rounding under the caller's control."""

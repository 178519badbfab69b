"""Questions about a formula: in several formats, beside a second one, and in CUDA."""

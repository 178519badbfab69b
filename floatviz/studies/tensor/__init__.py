"""Questions about a tensor, or a file of them: casts, scales and quantization."""

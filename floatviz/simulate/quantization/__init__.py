"""Quantization: short codes that share a scale. `value ≈ (element − zero point) × scale`."""

"""A whole network in low precision: what breaks, why, and what mends it. Start at diagnose.py."""

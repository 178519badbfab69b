"""Questions about a linear layer: its error in each format, one cell, and simulated GPUs."""

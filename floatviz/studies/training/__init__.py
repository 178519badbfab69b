"""Training in each precision: how a run ends, why, and what it costs in memory."""

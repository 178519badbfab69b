"""Whether fewer bits are faster on a device, judged from its timings."""

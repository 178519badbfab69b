"""The number line that Bits and Rounding share."""

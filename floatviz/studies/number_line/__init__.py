"""A stretch of the number line, with each format's values on it."""

"""A small network that learns a picture, with each part of its step rounded to a format."""

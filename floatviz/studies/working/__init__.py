"""A conversion worked by hand, from decimal to bits and back."""

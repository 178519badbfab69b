"""The presenter's side of a live room."""

"""What a precision does to a text model, as the Model page tells it."""

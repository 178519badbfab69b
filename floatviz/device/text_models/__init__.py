"""The models that the Model page runs: the built-in one, and Hugging Face's."""

"""The actor engine: a placement trained on Ray actors, with its load counted."""

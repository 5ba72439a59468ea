"""Real TensorFlow parameter servers on rate-limited links, and the runs recorded with them."""

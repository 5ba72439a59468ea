"""TensorFlow code for a plan."""

"""Ordinary Keras programs, trained by real TensorFlow on shaped links, and their records."""

"""Map expressions, optimizers and the input pipeline."""

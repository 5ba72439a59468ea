"""Who gets which ps, and how to split."""

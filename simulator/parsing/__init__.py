"""Units, shapes, dtypes and YAML as people type them."""

"""The charts, each defined once for notebooks, the page and the docs."""

"""Reports for a terminal. Each `render` returns what Rich can print."""

"""Variables, lookups and the bundled models."""

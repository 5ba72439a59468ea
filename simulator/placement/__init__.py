"""Shards, pins, colocation and slots around a strategy; static load; warnings."""

"""A placement simulator for parameter-server training."""

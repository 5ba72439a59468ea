"""The `balanced` strategy, its choice of splits, and the lower bound that it is held against."""

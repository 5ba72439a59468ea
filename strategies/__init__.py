"""Who gets which ps, and how to split. Needs neither the simulator, Ray nor TensorFlow."""

from strategies.classic import greedy, random, round_robin
from strategies.contrib import GreedyLoadBalancingStrategy, RandomStrategy, byte_size_load_fn
from strategies.interface import Server, Strategy, Variable

__all__ = [
    "GreedyLoadBalancingStrategy",
    "RandomStrategy",
    "Server",
    "Strategy",
    "Variable",
    "byte_size_load_fn",
    "greedy",
    "random",
    "round_robin",
]

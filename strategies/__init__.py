"""Who gets which ps, and how to split. Needs neither the simulator, Ray nor TensorFlow."""

from strategies.classic import greedy, random, round_robin
from strategies.contrib import GreedyLoadBalancingStrategy, RandomStrategy, byte_size_load_fn
from strategies.hashing import rendezvous
from strategies.interface import Server, Strategy, Variable
from strategies.planner.plan import balanced

__all__ = [
    "GreedyLoadBalancingStrategy",
    "RandomStrategy",
    "Server",
    "Strategy",
    "Variable",
    "balanced",
    "byte_size_load_fn",
    "greedy",
    "random",
    "rendezvous",
    "round_robin",
]

"""Who gets which ps, and how to split. Needs neither the simulator, Ray nor TensorFlow."""

from strategies.contrib import GreedyLoadBalancingStrategy, RandomStrategy, byte_size_load_fn
from strategies.heuristics import greedy, random, rendezvous, round_robin, split_large
from strategies.interface import Planner, PlanRequest, Server, Strategy, Variable
from strategies.planner import balanced

BUILT_IN: dict[str, Strategy] = {
    "round_robin": round_robin,
    "random": random,
    "greedy": greedy,
    "rendezvous": rendezvous,
    "split_large": split_large,
    "balanced": balanced,
}

__all__ = [
    "BUILT_IN",
    "GreedyLoadBalancingStrategy",
    "PlanRequest",
    "Planner",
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
    "split_large",
]

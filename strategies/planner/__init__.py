"""The `balanced` strategy, its choice of splits, and the lower bound that it is held against."""

from strategies.interface import Plan, Planner, PlanRequest


def _plan(request: PlanRequest) -> Plan:
    """Minimise the step time within memory, pins and groups; then the peak memory."""
    from strategies.planner.search import search  # the other strategies start without NumPy

    return search(request) if request.variables else []


balanced = Planner(_plan, "balanced", minds_memory=True)

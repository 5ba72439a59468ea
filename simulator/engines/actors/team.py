"""A run's actors: started on their nodes, watched for death and for hangs, and always removed."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from importlib import metadata
from typing import Any, Self

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from simulator.engines.actors.nodes import Node
from simulator.engines.actors.seating import Seat
from simulator.engines.result import RunError

DEFAULT_TIMEOUT_S = 60.0

_SHORTEST_ROUND_S = 0.25
_ROUND_S_PER_ACTOR = 0.04  # a ping costs about 2 ms of CPU, which the run must not feel
_ANSWER_S = 2.0
_START_UP_S = 30.0
_MOST_TASKS_NAMED = 4


@dataclass(eq=False, slots=True)
class Member:
    seat: Seat
    actor: Any
    steps_done: Mapping[str, int] = field(default_factory=dict)
    progressed_s: float = 0.0
    ping: Any = None
    pinged_s: float = 0.0

    @property
    def name(self) -> str:
        devices = [task.device for task in self.seat.tasks]
        if len(devices) == 1:
            return devices[0]
        hidden = len(devices) - _MOST_TASKS_NAMED
        more = f" and {hidden} more" if hidden > 0 else ""
        return f"The actor of {', '.join(devices[:_MOST_TASKS_NAMED])}{more}"


class Team:
    """Use it with `with`: however that ends, none of its actors is left."""

    def __init__(self, timeout_s: float, total_steps: int = 0) -> None:
        self._timeout_s = timeout_s
        self._total_steps = total_steps
        self._members: list[Member] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for member in self._members:
            member.ping = None
            ray.kill(member.actor)

    @property
    def steps_done(self) -> int:
        """By all workers together, warm-up included."""
        return sum(sum(member.steps_done.values()) for member in self._members)

    def start(self, actor_class: type, seat: Seat, threads: int = 1) -> Member:
        # An actor reserves no CPU: tasks outnumber cores, and mostly wait for each other.
        options = {"num_cpus": 0, "max_concurrency": threads, **_on(seat.node)}
        self._members.append(Member(seat, ray.remote(**options)(actor_class).remote()))
        return self._members[-1]

    def ask(self, members: Iterable[Member], method: str) -> list[Any]:
        """Each member's answer to a method that takes no arguments."""
        return self.wait({member: getattr(member.actor, method).remote() for member in members})

    def wait(self, calls: Mapping[Member, Any]) -> list[Any]:
        """The results of calls that are not training, with time for the actors to start."""
        return self._watch(calls, self._timeout_s + _START_UP_S, lambda: None)

    def train(self, workers: Iterable[Member], progress: Callable[[int, int], object]) -> list[Any]:
        """What each worker's `train` returns. `progress` is called up to a few times a second."""
        progress(0, self._total_steps)
        calls = {worker: worker.actor.train.remote() for worker in workers}
        results = self._watch(
            calls, self._timeout_s, lambda: progress(self.steps_done, self._total_steps)
        )
        progress(self._total_steps, self._total_steps)
        return results

    def _watch(
        self, calls: Mapping[Member, Any], patience_s: float, report: Callable[[], object]
    ) -> list[Any]:
        round_s = max(_SHORTEST_ROUND_S, _ROUND_S_PER_ACTOR * len(self._members))
        pending = {call: member for member, call in calls.items()}
        results = {}
        for member in calls:
            member.progressed_s = time.monotonic()
        while pending:
            ready, _ = ray.wait(list(pending), num_returns=len(pending), timeout=round_s)
            for call in ready:
                member = pending.pop(call)
                results[member] = self._result(member, call)
            if pending:
                self._ping_all(0)
                self._check_progress(pending.values(), patience_s)
                report()
        return [results[member] for member in calls]

    def _result(self, member: Member, call: Any) -> Any:
        try:
            return ray.get(call)
        except RayError as error:
            # A worker fails when its ps dies, so look for a dead actor before blaming the caller.
            self._ping_all(_ANSWER_S)
            self._ping_all(_ANSWER_S)
            cause = error.cause if isinstance(error, RayTaskError) else error
            reason = f"{type(cause).__name__}: {str(cause).strip()}".splitlines()[0]
            raise self._failure(member, f"failed ({reason})") from None

    def _ping_all(self, wait_s: float) -> None:
        """Read the pings that are answered within `wait_s`, and raise if an actor is dead."""
        for member in self._members:
            if member.ping is None:
                member.ping, member.pinged_s = member.actor.ping.remote(), time.monotonic()
        pings = {member.ping: member for member in self._members}
        answered, _ = ray.wait(list(pings), num_returns=len(pings), timeout=wait_s or 0.02)
        dead = []
        for ping in answered:
            member = pings[ping]
            member.ping = None
            try:
                steps_done = ray.get(ping) or {}
            except RayError:
                dead.append(member)
                continue
            if steps_done != member.steps_done:
                member.steps_done, member.progressed_s = steps_done, time.monotonic()
        if dead:
            raise self._failure(
                dead[0], f"died on {dead[0].seat.node.name}", "It was killed, or ran out of memory."
            ) from None

    def _check_progress(self, busy: Iterable[Member], patience_s: float) -> None:
        now_s = time.monotonic()
        stalled = [member for member in busy if now_s - member.progressed_s > patience_s]
        if not stalled:
            return
        # One hung actor stalls others, which still answer.
        silent = [m for m in self._members if m.ping and now_s - m.pinged_s > patience_s / 2]
        mend = "If it is only slow, raise the timeout (--timeout)."
        if silent:
            culprit = min(silent, key=lambda member: member.pinged_s)
            raise self._failure(culprit, f"hung, and the run timed out ({patience_s:g} s)", mend)
        raise self._failure(
            stalled[0], f"finished no step in {patience_s:g} s, and timed out", mend
        )

    def _failure(self, member: Member, what: str, mend: str = "") -> RunError:
        when = f" after {self.steps_done:,} of {self._total_steps:,} worker-steps"
        message = f"{member.name} {what}{when if self._total_steps else ''}. {mend}"
        return RunError(message.strip(), member.seat.tasks[0].device, self.steps_done)


def check_installed(nodes: Iterable[Node], timeout_s: float) -> None:
    """Raise unless each node has this version of placesim."""

    def installed_version() -> str:  # nested, so that Ray sends its code and not its name
        from importlib import import_module, metadata

        try:
            import_module("simulator.engines.actors.worker")
            return f"has placesim {metadata.version('placesim')}"
        except ImportError as error:
            return f"cannot import placesim ({error})"

    version = metadata.version("placesim")
    probe = ray.remote(num_cpus=0)(installed_version)
    for node, call in [(node, probe.options(**_on(node)).remote()) for node in nodes]:
        try:
            found = ray.get(call, timeout=timeout_s + _START_UP_S)
        except RayError as error:
            found = f"could not run a task ({type(error).__name__})"
        if found != f"has placesim {version}":
            raise RunError(
                f"The Ray node {node.name} {found}. Install placesim {version} in the Python "
                "that runs Ray on every node."
            )


def _on(node: Node) -> dict[str, Any]:
    return {"scheduling_strategy": NodeAffinitySchedulingStrategy(node.id, soft=False)}

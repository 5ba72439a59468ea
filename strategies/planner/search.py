"""Choosing among plans by their estimated step, and then by their peak memory.

The packing searches add up each server's own work. Shared links, a worker on a server's host and
the order of the variables do not add up like that, so the estimator has the last word; or, where
it is offered, a simulation of the finalists.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from strategies.heuristics import greedy, random, rendezvous, round_robin, split_large
from strategies.interface import Plan, PlanRequest, Strategy
from strategies.partitioners import MinSize
from strategies.planner.bound import even_level
from strategies.planner.improve import draft
from strategies.planner.memory import MemorySaver
from strategies.planner.nearby import moved_bytes, stay_near
from strategies.planner.packing import Packing
from strategies.planner.problem import Cutter, Machines, pieces_of
from strategies.planner.refine import Refiner, levelled
from strategies.planner.splitting import split_and_solve

_NOTABLE = 1.005
"""A plan that is quicker by less than this factor is not worth more pieces, or more search."""
_NOTABLE_FOR_TWICE_THE_SHARDS = 1.02
_SLOWER_FOR_MEMORY = 1.008
"""Under the promised 1%, which leaves room for the estimate's error."""
_SLOWER_TO_STAY = 1.04
_ESTIMATE_CAN_MISS = 1.4
"""A plan whose estimate is within this factor of the best is still in the running."""
_HOPELESS = 1.05
_USUAL_MOST_SHARDS = 64
_USUAL_MOST_SHARDS_PER_PS = 4
# Among many pieces on many like servers, nothing else comes notably nearer than the usual search.
_MOST_PAIRS_FOR_OTHERS = 100_000
_MOST_PAIRS_TO_TUNE = 15_000
_MOST_SPREAD_PIECES = 3_000


def search(request: PlanRequest) -> Plan:
    variables, searcher = request.variables, _Searcher(request)
    usual = searcher.usual()
    packing = searcher.leanest(searcher.quickest(usual))
    if any(variable.previous is not None for variable in variables):
        packing = searcher.nearest(packing, usual)
    return searcher.answer(packing)


class _Searcher:
    def __init__(self, request: PlanRequest) -> None:
        self._request, self._machines = request, Machines.of(request.servers)
        self._ideal = self._machines
        self._wholes = pieces_of(request.variables)
        most = max(_USUAL_MOST_SHARDS, _USUAL_MOST_SHARDS_PER_PS * len(request.servers))
        usual = {
            owner: range(each.start, min(each.stop, max(most, 2 * each.start) + 1))
            for owner, each in request.shard_counts.items()
        }
        self._cutter = Cutter.of(request).within(usual)
        estimator = request.estimator() if len(request.servers) > 1 else None
        self._simulate = cache(request.simulate) if request.simulate and estimator else None
        self._refiner = Refiner(estimator) if estimator else None

    def answer(self, packing: Packing) -> tuple[tuple[int, ...], ...]:
        variables = self._request.variables
        by_group = {variables[owner].group: tuple(each) for owner, each in packing.plan.items()}
        return tuple(by_group[variable.group] for variable in variables)

    def _busy_part(self, packing: Packing) -> tuple[tuple[int, ...], ...]:
        """Of the answer, what bears on the step: an optimizer's scalars do not."""
        pairs = zip(self._request.variables, self.answer(packing), strict=True)
        return tuple(servers for variable, servers in pairs if variable.traffic_bytes)

    def _checked_step(self, packing: Packing) -> float:
        """The best figure there is: simulated where that is offered, and otherwise estimated."""
        return self._simulate(self.answer(packing)) if self._simulate else self._step(packing)

    def _step(self, packing: Packing) -> float:
        if self._refiner:
            return self._refiner.step_s(packing)
        return Packing(self._machines, packing.placed).longest

    def _overflow(self, packing: Packing) -> float:
        """A search that finds no fit pretends that there is more memory. This does not."""
        pairs = zip(packing.peak_bytes, self._machines.memory_bytes, strict=True)
        return max(1, *(used / memory for used, memory in pairs))

    def _best(self, usual: Packing, others: Sequence[Packing], gain: float = _NOTABLE) -> Packing:
        """`usual`, unless another overflows less or is notably quicker; then the simplest such."""
        least = min(map(self._overflow, (usual, *others)))
        fitting = [each for each in (usual, *others) if self._overflow(each) == least]
        near = min(map(self._step, fitting)) * _ESTIMATE_CAN_MISS
        distinct = {self._busy_part(p): p for p in reversed(fitting)} if self._simulate else {}
        ranked = sorted(distinct.values() or fitting, key=self._step)
        finalists = [each for each in ranked if self._step(each) <= near]
        if len(finalists) == 1:
            return finalists[0]
        good_enough = min(map(self._checked_step, finalists)) * gain
        good = [each for each in finalists if self._checked_step(each) <= good_enough]
        return usual if usual in good else min(good, key=lambda packing: len(packing.pieces))

    def usual(self) -> Packing:
        """The least work on the busiest server."""
        usual = split_and_solve(self._wholes, self._machines, self._cutter)
        return usual if self._is_hopeless(usual) else self._with_finer_tables(usual)

    def _is_hopeless(self, packing: Packing) -> bool:
        """Nobody will run it, so its speed is not worth a search."""
        return self._overflow(packing) > _HOPELESS

    def quickest(self, usual: Packing) -> Packing:
        if not (refiner := self._refiner) or self._is_hopeless(usual):
            return usual
        self._ideal, ideal_s = refiner.ideal(self._wholes, self._machines)
        pairs = len(self._wholes) * len(self._machines)
        others = list(self._by_other_strategies()) if pairs <= _MOST_PAIRS_FOR_OTHERS else []
        is_small_or_uneven = pairs <= _MOST_PAIRS_TO_TUNE or not refiner.servers_are_alike
        if self._step(usual) > ideal_s * _NOTABLE and is_small_or_uneven:
            others += self._tuned(refiner, usual, others)
        if (best := self._best(usual, others)) is usual:
            return usual
        # Further searches should keep the shares that made it quick.
        times = Packing(self._machines, best.placed).times
        return Packing(levelled(self._machines, times), best.placed)

    def _tuned(self, refiner: Refiner, usual: Packing, others: Sequence[Packing]) -> list[Packing]:
        """What was tuned to the estimate was also tuned to its errors, so it must gain more."""
        tuned = [self._with_one_way_pieces_spread(self._ideal)]
        fitting = (each for each in (usual, *others, *tuned) if self._overflow(each) == 1)
        tuned += [refiner.refined(p, self._machines) for p in sorted(fitting, key=self._step)[:2]]
        if self._simulate or self._overflow(plain := self._best(usual, others)) > 1:
            return tuned
        enough_s = self._step(plain) / (1 + refiner.error)
        return [p for p in tuned if self._step(p) < enough_s or len(p.pieces) < len(plain.pieces)]

    def _with_one_way_pieces_spread(self, machines: Machines) -> Packing:
        """What is only pulled gets a balance of its own, so that each direction is even."""
        small, required = even_level(self._wholes, machines) / 4, self._cutter.required
        one_way = [
            whole
            for whole, time in zip(self._wholes, machines.least_times(self._wholes), strict=True)
            if time < small and whole.pinned is None and whole.owner not in required
            if 0 < whole.traffic_bytes == whole.variables[0].sent_bytes
        ]
        spread = draft(one_way, machines, even_level(one_way, machines) * _NOTABLE)
        pins = {piece.owner: piece._replace(pinned=server) for piece, server in spread.placed}
        wholes = [pins.get(whole.owner, whole) for whole in self._wholes]
        return split_and_solve(wholes, machines, self._cutter.after(dict.fromkeys(pins, 0)))

    def _with_finer_tables(self, best: Packing) -> Packing:
        """Where ids crowd into a few rows, the usual limit on shards gives way while that gains."""
        level = even_level(self._wholes, self._machines)
        times = self._machines.least_times(self._wholes)
        large = [w.owner for w, time in zip(self._wholes, times, strict=True) if time > level]
        cutter, open_counts = self._cutter, self._request.shard_counts
        counts = {owner: cutter.counts[owner][-1] for owner in large if owner in cutter.counts}

        def busiest_time(owner: int) -> float:
            return self._machines.least_times([cutter.busiest(owner, counts[owner])])[0]

        shortest = {owner: busiest_time(owner) for owner in counts}
        while crowded := [
            owner
            for owner in counts
            if shortest[owner] > max(level, 0.9 * max(shortest.values()))
            and 1.5 * counts[owner] < open_counts[owner][-1]
        ]:
            before = max(shortest.values())
            for owner in crowded:
                counts[owner] = min(2 * counts[owner], open_counts[owner][-1])
                if (time := busiest_time(owner)) * _NOTABLE < shortest[owner]:
                    shortest[owner] = time
                    cutter = cutter.within({owner: range(counts[owner], counts[owner] + 1)})
            if max(shortest.values()) * _NOTABLE < before:
                finer = split_and_solve(self._wholes, self._machines, cutter, is_thorough=False)
                if self._best(best, [finer], _NOTABLE_FOR_TWICE_THE_SHARDS) is best:
                    break
                best, self._cutter = finer, cutter
        return best

    def _by_other_strategies(self) -> Iterator[Packing]:
        """The other built-in strategies' plans: whole, and split as users of TensorFlow split."""
        request, cutter = self._request, self._cutter
        seeded: list[Strategy] = [
            partial(strategy, seed=request.seed) for strategy in (random, rendezvous)
        ]
        usual, spread = MinSize(max_shards=len(request.servers)), {}
        for owner, allowed in cutter.counts.items():
            variable = request.variables[owner]
            count = usual.count(variable.shape[0], variable.bytes)
            spread[owner] = min(max(count, allowed.start), allowed[-1])
        if 0 < sum(spread.values()) - len(spread) <= _MOST_SPREAD_PIECES:
            yield from (self._by_strategy(each, spread) for each in (round_robin, greedy))
        for strategy in (round_robin, greedy, *seeded):
            yield self._by_strategy(strategy, cutter.required)
        answer = split_large.plan(replace(request, shard_counts=cutter.counts))
        plan = [[each] if isinstance(each, int) else each for each in answer]
        if sum(map(len, plan)) - len(plan) <= _MOST_SPREAD_PIECES:
            yield self._packed(plan)

    def _by_strategy(self, strategy: Strategy, counts: Mapping[int, int]) -> Packing:
        request = self._request
        split = [
            [piece.variables[0] for piece in self._cutter.cut(index, counts[index])]
            if counts.get(index, 1) > 1
            else [variable]
            for index, variable in enumerate(request.variables)
        ]
        servers = iter(strategy([shard for each in split for shard in each], request.servers))
        return self._packed([[next(servers) for _ in each] for each in split])

    def _packed(self, plan: Sequence[Sequence[int]]) -> Packing:
        return Packing.of(self._machines, self._wholes, self._cutter, dict(enumerate(plan)))

    def leanest(self, quickest: Packing) -> Packing:
        if self._overflow(quickest) > 1:
            return quickest

        def is_good(packing: Packing) -> bool:
            return self._overflow(packing) == 1 and all(
                step(packing) <= step(quickest) * _SLOWER_FOR_MEMORY
                for step in (self._step, self._checked_step)
            )

        return MemorySaver(self._wholes, self._ideal, self._cutter, is_good).leanest(quickest)

    def nearest(self, fresh: Packing, usual: Packing) -> Packing:
        """What moves least, of the plans that are nearly as quick as one made from scratch."""
        variables, counts = self._request.variables, self._request.shard_counts
        old_counts = {owner: variables[owner].previous_shards or 1 for owner in counts}
        tried = [
            stay_near(like, self._wholes, self._cutter, old_counts)
            for like in dict.fromkeys((usual, fresh))
        ]
        if all(old_counts[owner] in allowed for owner, allowed in counts.items()):
            pieces = self._cutter.cut_all(self._wholes, old_counts)
            homes = [piece.home if piece.pinned is None else piece.pinned for piece in pieces]
            placed = [(p, home) for p, home in zip(pieces, homes, strict=True) if home is not None]
            tried += [Packing(self._machines, placed)] * (len(placed) == len(pieces))
        slowest, fullest = self._checked_step(fresh) * _SLOWER_TO_STAY, self._overflow(fresh)
        good = (
            p for p in tried if self._overflow(p) <= fullest and self._checked_step(p) <= slowest
        )
        return min((*good, fresh), key=moved_bytes)

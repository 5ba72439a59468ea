"""A whole job played event by event, with no use of the closed form or its code."""

import heapq
import math
import random
from dataclasses import dataclass


@dataclass
class Play:
    """`lifetimes_s` is by task. A task in `fatal` undoes work when it is lost."""

    work_s: float
    lifetimes_s: dict
    fatal: set
    workers: list
    restart_s: float
    save_s: float = 0
    every_s: float = math.inf
    backups: int | None = None
    """None is async."""
    saver: str | None = None
    """The one worker that stops for a save. None: all do."""
    timer_runs_in_save: bool = False

    def mean_s(self, runs, seed=0):
        rng = random.Random(seed)
        return sum(self._once(rng) for _ in range(runs)) / runs

    def _speed(self, phase, away):
        if phase in ("recover", "last save") or (phase == "save" and not self.saver):
            return 0
        missing = len(away | {self.saver}) if phase == "save" else len(away)
        return 1 - missing / len(self.workers) if self.backups is None else missing <= self.backups

    def _once(self, rng):
        losses = [(rng.expovariate(1 / mean), task) for task, mean in self.lifetimes_s.items()]
        heapq.heapify(losses)
        now = done = saved = saving = 0.0
        phase, back = "train", {}
        gap_s = ends = self.every_s - self.save_s * self.timer_runs_in_save
        while True:
            speed = self._speed(phase, set(back))
            finish = now + (self.work_s - done) / speed if speed else math.inf
            at = min(finish, ends, losses[0][0] if losses else math.inf, *back.values())
            now, done = at, done + speed * (at - now)
            if at == finish:
                phase, ends = "last save", now + self.save_s
            elif at == ends:
                if phase == "last save":
                    return now
                if phase == "train":
                    phase, ends, saving = "save", now + self.save_s, done
                else:
                    saved = saving if phase == "save" else saved
                    phase, ends = "train", now + gap_s
            elif at in back.values():
                back = {task: when for task, when in back.items() if when > now}
            else:
                task = losses[0][1]
                heapq.heapreplace(losses, (now + rng.expovariate(1 / self.lifetimes_s[task]), task))
                if task in self.fatal:
                    phase, ends, done = "recover", now + self.restart_s + self.save_s, saved
                else:
                    back[task] = now + self.restart_s

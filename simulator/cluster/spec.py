"""`tf.train.ClusterSpec`, without TensorFlow."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from simulator.parsing.errors import InputError, did_you_mean, quoted

Tasks = Sequence[str] | Mapping[int, str]


class _WrongTypeError(InputError, TypeError):
    """Bad input that TensorFlow reports as a TypeError."""


class ClusterSpec:
    """Jobs, and the address of each of their tasks.

    >>> ClusterSpec({"ps": {4: "b:1", 1: "a:1"}}).job_tasks("ps")
    [None, 'a:1', None, None, 'b:1']
    """

    def __init__(self, cluster: Mapping[str, Tasks] | ClusterSpec) -> None:
        jobs = cluster.as_dict() if hasattr(cluster, "as_dict") else cluster  # or TensorFlow's
        if not isinstance(jobs, Mapping):
            raise _WrongTypeError("A cluster maps job names to tasks, like {'ps': ['ps0:2222']}.")
        self._jobs = {job: _addresses(job, tasks) for job, tasks in jobs.items()}

    @property
    def jobs(self) -> list[str]:
        return list(self._jobs)

    def as_dict(self) -> dict[str, list[str] | dict[int, str]]:
        """A list for each job whose tasks run from 0 without gaps, and a mapping otherwise."""
        return {
            job: list(tasks.values()) if tasks and max(tasks) + 1 == len(tasks) else dict(tasks)
            for job, tasks in self._jobs.items()
        }

    def num_tasks(self, job_name: str) -> int:
        return len(self._job(job_name))

    def task_indices(self, job_name: str) -> list[int]:
        return list(self._job(job_name))

    def task_address(self, job_name: str, task_index: int) -> str:
        tasks = self._job(job_name)
        if task_index not in tasks:
            raise InputError(f"The job {quoted(job_name)} has no task {task_index}.")
        return tasks[task_index]

    def job_tasks(self, job_name: str) -> list[str | None]:
        """Addresses by task index, with None in the gaps."""
        tasks = self._job(job_name)
        if not tasks:
            raise InputError(f"The job {quoted(job_name)} has no tasks.")
        return [tasks.get(index) for index in range(max(tasks) + 1)]

    def _job(self, job_name: str) -> dict[int, str]:
        if job_name not in self._jobs:
            fix = did_you_mean(job_name, self._jobs)
            raise InputError(f"The cluster has no job {quoted(job_name)}. {fix}")
        return self._jobs[job_name]

    def __bool__(self) -> bool:
        return bool(self._jobs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ClusterSpec) and self._jobs == other._jobs

    def __hash__(self) -> int:
        return hash(frozenset((job, *tasks.items()) for job, tasks in self._jobs.items()))

    def __repr__(self) -> str:
        return f"ClusterSpec({dict(sorted(self.as_dict().items()))})"


def _addresses(job: str, tasks: object) -> dict[int, str]:
    if isinstance(tasks, list | tuple):
        tasks = dict(enumerate(tasks))
    if not isinstance(tasks, Mapping):
        raise _WrongTypeError(f"The tasks of {quoted(job)} must be a list, or a mapping by index.")
    if not all(isinstance(address, str) for address in tasks.values()):
        raise _WrongTypeError(f"Every address of {quoted(job)} must be text, like 'ps0:2222'.")
    return dict(sorted((int(index), address) for index, address in tasks.items()))

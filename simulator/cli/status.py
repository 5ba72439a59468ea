"""How the command line ends."""

from enum import IntEnum


class ExitStatus(IntEnum):
    RUN_FAILED = 1
    BAD_INPUT = 2
    DOES_NOT_FIT = 3
    INTERRUPTED = 130

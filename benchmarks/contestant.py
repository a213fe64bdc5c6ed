"""Runs a program of benchmarks/contestants, one case at a time."""

import signal
import subprocess
from typing import Self


class Contestant:
    """It is stopped between its turns, since some thread pools spin long after their work."""

    def __init__(self, command: list[str]) -> None:
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.version = self.answer("its start").strip()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.process.kill()
        self.process.wait()

    def answer(self, case: str) -> str:
        assert self.process.stdout
        if not (line := self.process.stdout.readline()).endswith("\n"):
            raise RuntimeError(f"{self.process.args!r} has failed on: {case}")
        self.process.send_signal(signal.SIGSTOP)
        return str(line)

    def nanoseconds(self, case: str) -> float | None:
        """Its best time, or None if it cannot do the case."""
        if (status := self.process.poll()) is not None:
            raise RuntimeError(
                f"{self.process.args!r} ended between its turns, with status {status}"
            )
        self.process.send_signal(signal.SIGCONT)
        print(case, file=self.process.stdin, flush=True)
        return min(map(float, self.answer(case).split()), default=None)

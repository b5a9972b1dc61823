"""How long a fresh process takes to become useful."""

from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Limit, command_seconds


def jobs() -> Iterator[Limit]:
    yield Limit("import randset", partial(command_seconds, ["python", "-c", "import randset"]), 0.6)
    for program in ("randset", "curator"):
        yield Limit(f"{program} --help", partial(command_seconds, [program, "--help"]), 0.5)

"""What both command lines share: exit statuses, one-line errors and progress bars."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cyclopts import App, CycloptsError

if TYPE_CHECKING:
    from randset.types import Progress

BAD_INPUT = 2
INTERRUPTED = 130


def run(app: App, arguments: Sequence[str] | None) -> int:
    """Run a command and return its exit status: an error's ``exit_status``, or 2 for bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # A pipe's default may have no θ or ε.
    try:
        app(arguments, exit_on_error=False, print_error=False, result_action="return_value")
    except (CycloptsError, ValueError, OSError) as error:
        print("error:", *str(error).split(), file=sys.stderr)
        return getattr(error, "exit_status", BAD_INPUT)
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Yield a callback that draws one bar for each stage, when standard error is a terminal."""
    import rich.console
    import rich.progress

    console = rich.console.Console(stderr=True)
    if not console.is_terminal:
        yield lambda stage, done, total: None
        return
    stages: dict[str, rich.progress.TaskID] = {}
    with rich.progress.Progress(console=console, transient=True, redirect_stdout=False) as bars:

        def advance(stage: str, done: int, total: int) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(stage)
            bars.update(stages[stage], completed=done, total=total)

        yield advance

"""Time each job beside its peers: ``python -m benchmarks.speed``."""

import importlib
import os
import pkgutil
import platform
import re
import sys
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import cyclopts
from threadpoolctl import threadpool_limits

import benchmarks.jobs
from benchmarks.harness import Job, Outcome

PEERS = "scipy shapely manifold3d coal daqp highspy hopsy zonoopt modepy rdrobust"
LIBRARIES = ("randset", "numpy", "numba", *PEERS.split())
COLUMNS = {"job": 66, "ours": 17, "fastest peer": 24, "ratio": 7, "goal": 9, "verdict": 0}


def discover(only: str) -> Iterator[tuple[str, Job]]:
    """Each job whose title, "module: name", matches the pattern."""
    names = [found.name for found in pkgutil.iter_modules(benchmarks.jobs.__path__)]
    for name in [only] if only in names else names:
        module = importlib.import_module(f"benchmarks.jobs.{name}")
        if getattr(module, "ON_REQUEST", False) and name not in only:
            continue
        for job in module.jobs():
            if re.search(only, title := f"{name}: {job.name}", re.IGNORECASE):
                yield title, job


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def cells(outcome: Outcome) -> list[str]:
    ours = f"{figure(outcome.value)} {outcome.unit}"
    verdict = "; ".join(outcome.faults or ["met" if outcome.met else "missed", *outcome.remarks])
    if not outcome.peers:
        return [ours, "", "", f"≤ {outcome.goal:g} {outcome.unit}", verdict]
    value, peer = min((value, peer) for peer, value in outcome.peers.items())
    ratio = f"{figure(outcome.ratio)}×"
    return [ours, f"{figure(value)} {peer}", ratio, f"{outcome.goal:g}×", verdict]


def line(row: list[str], markdown: bool) -> str:
    if markdown:
        return f"| {' | '.join(row)} |"
    return " ".join(cell.ljust(width) for cell, width in zip(row, COLUMNS.values(), strict=True))


def hardware() -> str:
    description = Path("/proc/cpuinfo")
    model = description.exists() and re.search(r"model name\s*: (.*)", description.read_text())
    processor = model[1] if model else platform.machine()
    return f"{processor}, {os.cpu_count()} cores, {platform.system()}"


def main(*, only: str = "", quick: bool = False, markdown: bool = False) -> int:
    """Time each job beside its peers, on one thread. The status is 1 if any fails or disagrees.

    Parameters
    ----------
    only
        Run the jobs whose title matches this regular expression. "untuned" selects a second
        group, of inputs that the code was not tuned on.
    quick
        Use tiny batches. This checks the answers, but the times mean nothing.
    markdown
        Print a Markdown table.
    """
    for name in ("RANDSET_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[name] = "1"
    os.environ["RANDSET_COMPILE"] = "always"
    jobs = list(discover(only))
    if not jobs:
        sys.exit(f"no job matches {only!r}")
    print(line(list(COLUMNS), markdown))
    print(line(["---" if markdown else "" for _ in COLUMNS], markdown).rstrip())
    outcomes = []
    for title, job in jobs:
        try:
            with threadpool_limits(1):
                outcomes.append(job.measure(quick))
            row = cells(outcomes[-1])
        except (ValueError, RuntimeError) as error:  # a refusal, by us or by a peer
            row = ["", "", "", "", f"{type(error).__name__}: {error}".splitlines()[0]]
        print(line([title, *row], markdown), flush=True)
    met = sum(outcome.met and not outcome.faults for outcome in outcomes)
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    print(f"\n{met} of {len(jobs)} goals met{' on tiny batches' if quick else ''}. {hardware()}.")
    print(f"Python {platform.python_version()}, {libraries}.")
    return int(len(outcomes) < len(jobs) or any(outcome.faults for outcome in outcomes))


if __name__ == "__main__":
    cyclopts.run(main)

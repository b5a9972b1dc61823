"""Kernels give the same bits as Python and compiled, and are compiled when that repays."""

import math
import os
import pickle
import subprocess
import sys
import time
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest

import randset as rs
from randset import map_chunks
from randset.cli.rehearsal import everyday, rehearse
from randset.geometry.threads import in_chunks
from randset.kernels.compiler import loop
from randset.kernels.dispatch import describe
from randset.kernels.forms.lanes import fused, load, store
from randset.kernels.intrinsics import fma, popcount, wrapped
from randset.kernels.packed import fetch, put, times_plus
from randset.kernels.uncompiled.running import run_uncompiled
from randset.kernels.vectors import scramble
from randset.kernels.wide import muladd, numbers

pytestmark = pytest.mark.skipif("NUMBA_DISABLE_JIT" in os.environ, reason="needs compiled code")


def flattened(answer):
    if isinstance(answer, dict):
        answer = list(answer.values())
    if isinstance(answer, list | tuple):
        return [leaf for item in answer for leaf in flattened(item)]
    return [np.asarray(answer)]


def assert_same_bits(left, right):
    for one, other in zip(flattened(left), flattened(right), strict=True):
        np.testing.assert_array_equal(one, other, strict=True)
        if one.dtype.kind == "f":
            np.testing.assert_array_equal(np.signbit(one[one == 0]), np.signbit(other[other == 0]))


def evaluated(expression, **environment):
    code = (
        "import pickle, sys, numpy as np; from randset.cli.rehearsal import *; "
        "from randset.kernels.hulls.batch import hull_clouds; "
        f"sys.stdout.buffer.write(pickle.dumps({expression}))"
    )
    command = [sys.executable, "-c", code]
    return pickle.loads(subprocess.check_output(command, env=os.environ | environment))


@pytest.mark.parametrize("p", [2, 3])
def test_everyday_answers_do_not_depend_on_compiling(p):
    plain = evaluated(f"list(everyday({p}, np.random.default_rng(1)))", NUMBA_DISABLE_JIT="1")
    assert_same_bits(plain, list(everyday(p, np.random.default_rng(1))))


@pytest.mark.slow
@pytest.mark.parametrize("p", [2, 3, 5, 9])
def test_no_answer_depends_on_compiling(p):
    assert_same_bits(evaluated(f"list(rehearse({p}))", NUMBA_DISABLE_JIT="1"), list(rehearse(p)))


def test_a_first_hull_is_not_compiled(tmp_path):
    expression = "rs.hull(np.eye(4, 3)).volume, hull_clouds.signatures"
    volume, compiled = evaluated(
        f"({expression})", NUMBA_CACHE_DIR=str(tmp_path), RANDSET_COMPILE=""
    )
    assert volume == pytest.approx(1 / 6) and compiled == []


def reals(x, out):
    for i in range(len(out)):
        a, b, c = x[i, 0], x[i, 1], x[i, 2]
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = a / b, a**2, a**7, math.sqrt(a)
        out[i, 4], out[i, 5], out[i, 6] = fma(a, b, c), math.hypot(a, b), min(a, b)


def singles(x, out):
    for i in range(len(out)):
        a, b, c = x[i, 0], x[i, 1], x[i, 2]
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = a / b, a * b - c, 0.1 * a + b, math.sqrt(a)
        out[i, 4], out[i, 5], out[i, 6] = fma(a, b, c), fma(a, b, 0.1), abs(a) * -b


def words(x, out):
    for i in range(len(out)):
        a, b = x[i, 0], x[i, 1]
        key = scramble(a)
        out[i, 0], out[i, 1], out[i, 2] = key, wrapped(key * b), 1 << (a & 63)
        out[i, 3], out[i, 4], out[i, 5], out[i, 6] = key // b, key % b, popcount(key), a - 70


def wides(x, out):
    given, found = numbers(x), numbers(out)
    for i in range(len(out)):
        a, b = given[i, 0], given[i, 1]
        found[i, 0], found[i, 1], found[i, 2] = a / b, muladd(a, b, 0.1), math.sqrt(a)
        found[i, 3] = 3 - 1.0 / -a


def lanes(x, out):
    for i in range(0, len(x), 4):
        store(out, i, fused(load(x, i), 0.1, load(x, i + len(x))))


def packs(x, out):
    for i in range(0, len(x), 16):
        put(out, i, times_plus(fetch(x, i), 0.1, fetch(x, i + len(x))))


@pytest.mark.parametrize(
    ("function", "given", "found"),
    [
        (reals, np.float64, np.float64),
        (singles, np.float32, np.float64),
        (words, np.uint32, np.int64),
        (wides, np.complex128, np.complex128),
        (lanes, np.float64, np.float64),
        (packs, np.float32, np.float32),
    ],
)
def test_arithmetic_is_that_of_compiled_code(function, given, found):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4096, 3))
    x[:256] = rng.choice([0.0, -0.0, 1.0, np.inf, -np.inf, np.nan, 1e-38, 1e38], (256, 3))
    x = (rng.integers(64, size=x.shape) if function is words else x).astype(given)
    compiled, plain = np.zeros((2, len(x), 7), found)
    loop(function)(x, compiled)
    run_uncompiled(function, (x, plain))
    assert_same_bits(plain, compiled)
    assert plain.any()


def test_the_twin_of_fma_rounds_once():
    for a, b, c in np.random.default_rng(0).normal(size=(500, 3)).tolist():
        for addend in c, -a * b:
            assert fma.twin(a, b, addend) == float(Fraction(a) * Fraction(b) + Fraction(addend))


def count_up(totals, rounds):
    for _ in range(rounds):
        for i in range(len(totals)):
            totals[i] += 1
    return rounds


def store_float(totals):
    totals[0] += 1
    totals[1] = 2.5


def shift(source, target):
    for i in range(len(target)):
        target[i] = source[i]


class Range(NamedTuple):
    start: int
    stop: int


class Slice(NamedTuple):
    values: np.ndarray
    ends: Range


def total_of(part: Slice):
    total = 0.0
    for i in range(part.ends.start, part.ends.stop):
        total += part.values[i]
    return total


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Makes kernels as a new process would, with a cache that starts empty."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("RANDSET_COMPILE")
    return loop


def test_a_long_call_is_given_up_without_a_trace_and_says_why(fresh, caplog):
    kernel, totals = fresh(count_up), np.zeros(3, np.int64)
    assert kernel(totals, 2) == 2 and not kernel.signatures
    assert kernel(totals, 10**8) == 10**8 and kernel.signatures
    assert totals.tolist() == [10**8 + 2] * 3
    later = fresh(count_up)
    later(totals, 1)
    assert len(later.stats.cache_hits) == 1
    assert [record.message for record in caplog.records] == [
        "Compiling the code for count_up. Later runs will not wait for it."
    ]


def test_short_runs_add_up_until_compiling_repays(fresh):
    """Each process works for a set time, far too short to repay compiling on any machine."""
    totals, calls = np.zeros(3, np.int64), 0
    for _ in range(1000):
        kernel, until = fresh(count_up), time.thread_time() + 0.03
        while time.thread_time() < until:
            kernel(totals, 5000)
            calls += 1
        assert totals[0] == 5000 * calls
        if kernel.signatures:
            return
    pytest.fail("the kernel was never compiled")


@pytest.mark.parametrize("outer", [1, 20])
def test_a_job_of_many_chunks_is_judged_by_its_first(fresh, monkeypatch, outer):
    monkeypatch.setenv("RANDSET_THREADS", "1")
    kernel, compiled = fresh(count_up), []

    def chunk(start, stop):
        kernel(np.zeros(1), 100_000)
        compiled.append(bool(kernel.signatures))

    list(map_chunks(lambda *_: in_chunks(chunk, 400 // outer, 2e6), outer, rng=0, chunk_size=1))
    assert compiled[0]


def test_a_kernel_that_python_cannot_run_is_compiled(fresh):
    totals = np.zeros(2, np.int64)
    fresh(store_float)(totals)
    assert totals.tolist() == [1, 2]


@pytest.mark.parametrize("setting", ["auto", "always"])
def test_plain_tuples_share_the_code_of_named_ones(fresh, monkeypatch, setting):
    monkeypatch.setenv("RANDSET_COMPILE", setting)
    kernel, values = fresh(total_of), np.arange(9.0)
    for _ in range(2):
        assert kernel((values, (2, 5))) == 9
        assert kernel(Slice(values, Range(1, 3))) == 3
        assert kernel((np.arange(9), (2, 4))) == 5
    assert len(kernel.signatures) == (2 if setting == "always" else 0)


def test_arrays_that_overlap_still_share_their_memory():
    values = np.arange(8.0)
    run_uncompiled(shift, (values[::2], values[2::2]))
    assert values.tolist() == [0, 1, 0, 3, 0, 5, 0, 7]


def test_the_switch_is_checked(fresh, monkeypatch):
    monkeypatch.setenv("RANDSET_COMPILE", "yes")
    with pytest.raises(ValueError, match="RANDSET_COMPILE must be auto or always"):
        fresh(count_up)(np.zeros(1), 1)


def test_a_wait_names_the_operation_and_the_dimension():
    from randset.kernels.hulls.batch import hull_clouds

    rs.hull(np.eye(4, 3))
    assert "convex hulls in 3 dimensions" in {
        describe(hull_clouds, s) for s in hull_clouds.signatures
    }

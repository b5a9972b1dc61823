"""Executors backed by a Dask cluster."""

import warnings
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager


@contextmanager
def connect(address: str | None, *, timeout: float = 10.0) -> Iterator[Executor | None]:
    """Yield an executor that runs on the Dask scheduler at `address`, or None without one.

    Leaving the block disconnects and drops unfinished work. The cluster keeps running.

    Parameters
    ----------
    address
        Such as ``"tcp://127.0.0.1:8786"``.
    timeout
        Seconds to wait for the scheduler to answer.

    Examples
    --------
    >>> import randset as rs
    >>> T = rs.RandomSet.discrete(rs.box_family([0, 0], [1, 2]))
    >>> with rs.connect(None) as executor:  # or a scheduler's address
    ...     sets = T.sample(100, rng=0, executor=executor)
    >>> len(sets)
    100
    """
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError("a scheduler needs Dask: pip install distributed") from error
    try:
        client = Client(address, timeout=timeout, set_as_default=False)
    except OSError as error:
        raise ConnectionError(
            f"no Dask scheduler answered at {address} within {timeout:g} s"
        ) from error
    try:
        if not client.nthreads():
            warnings.warn(
                f"the scheduler at {address} has no workers yet; the run will wait for one",
                RuntimeWarning,
                stacklevel=3,
            )
        yield client.get_executor(pure=False)
    finally:
        client.close()

"""How nearly degenerate input fares: `python -m benchmarks.robustness [COUNT]`.

Lattice clouds and their Minkowski sums are turned, then disturbed by 1e-16 to 1e-7. A result is
wrong if its volume or a support value is more than 1e-5 from that of the undisturbed set.
"""

import math
import sys
from collections import Counter

import numpy as np

import randset as rs
from randset.geometry.hulls import hulls_with_routes
from randset.kernels.hulls.batch import WIDE_ROUTE

WRONG = 1e-5
SHARES = {2: 0.16, 3: 0.28, 4: 0.28, 5: 0.16, 6: 0.08, 7: 0.03, 8: 0.01}
OUTCOMES = ["first try", "other tolerance", "wide precision", "refused", "wrong"]


def lattice_clouds(rng, count, p, summed):
    """Solid clouds of whole numbers, with their exact volumes."""
    if summed:
        sizes = rng.integers(2, 7) if p < 6 else 3, p + 2
        left, right = (rng.integers(0, 3, (count, size, p)) for size in sizes)
        clouds = (left[:, :, None] + right[:, None]).reshape(count, -1, p)
    else:
        clouds = rng.integers(0, rng.integers(2, 5), (count, rng.integers(p + 4, p + 30), p))
    clouds = clouds[np.linalg.matrix_rank(clouds - clouds[:, :1]) == p]
    # A lattice polytope's volume is a whole number of 1 / p!, which rounding recovers exactly.
    scaled = rs.hull(clouds).volume * math.factorial(p)
    assert np.abs(scaled - scaled.round()).max(initial=0) < 1e-6
    return clouds, scaled.round() / math.factorial(p)


def trial(rng, count, p, summed):
    """The counts of each outcome, and the largest error."""
    clouds, volumes = lattice_clouds(rng, count, p, summed)
    count, n, _ = clouds.shape
    turned = clouds @ np.linalg.qr(rng.normal(size=(count, p, p)))[0]
    noise = 10 ** rng.uniform(-16, -7, (count, 1, 1)) * rng.normal(size=turned.shape)
    directions = rng.normal(size=(32, p))
    supports = (turned @ directions.T).max(axis=1)
    widths = supports - (turned @ directions.T).min(axis=1)
    outcomes, worst = Counter(), 0.0
    for cloud, volume, support, width in zip(
        turned + noise, volumes, supports, widths, strict=True
    ):
        try:
            P = rs.hull(cloud)
            error = max(
                abs(P.measure / volume - 1), (abs(P.support(directions) - support) / width).max()
            )
        except rs.PrecisionError:
            outcomes["refused"] += 1
            continue
        route = hulls_with_routes(cloud, np.array([0, n]))[1][0] if p > 2 else 0
        outcomes[OUTCOMES[int(route > 0) + int(route == WIDE_ROUTE)]] += 1
        outcomes["wrong"] += not (error <= WRONG and P.contains(cloud).all())
        worst = max(worst, error)
    return outcomes, worst


def main(total=100_000):
    rng = np.random.default_rng(0)
    print(f"| p | inputs | {' | '.join(OUTCOMES)} | largest error |", "|---" * 8 + "|", sep="\n")
    for p, share in SHARES.items():
        outcomes, worst, done = Counter(), 0.0, 0
        while done < round(total * share):
            found, error = trial(rng, min(100, round(total * share) - done), p, rng.random() < 0.5)
            outcomes, worst = outcomes + found, max(worst, error)
            done = outcomes.total() - outcomes["wrong"]
        counts = " | ".join(f"{outcomes[name]:,}" for name in OUTCOMES)
        print(f"| {p} | {done:,} | {counts} | {worst:.0e} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""Amounts of ε and δ, which add in exact decimals."""

from __future__ import annotations

import math
from dataclasses import dataclass
from decimal import Context, Decimal, InvalidOperation
from typing import Any, TypeAlias

Amount: TypeAlias = float | str | Decimal

EPSILON_RANGE = (Decimal("1e-30"), Decimal("1e30"))
_MOST_PLACES = 330
_EXACT = Context(prec=2 * _MOST_PLACES)


class BudgetError(ValueError):
    """A query costs more than its data set has left.

    Examples
    --------
    >>> import curator
    >>> study = curator.load_study("mean")
    >>> table = study.model.table([37.0], rng=0)  # synthetic rows whose mean is 37
    >>> ledger = curator.Ledger("practice.sqlite")
    >>> _ = ledger.add(study.dataset, epsilon=0.1)
    >>> curator.release(study, table, ledger=ledger)
    Traceback (most recent call last):
    curator.privacy.budget.BudgetError: refused: this costs ε = 0.5, δ = 0, but the ...
    """

    exit_status = 3


@dataclass(frozen=True)
class Budget:
    """An amount of privacy loss. `Budget.of` checks one that a user has typed.

    Examples
    --------
    >>> import curator
    >>> curator.Budget.of(1).covers(curator.Budget.of(0.5))
    True
    >>> print(curator.Budget.of(0.5, 1e-6))
    ε = 0.5, δ = 1e-6
    """

    epsilon: Decimal = Decimal(0)
    delta: Decimal = Decimal(0)

    @classmethod
    def of(cls, epsilon: Amount, delta: Amount = 0) -> Budget:
        """The budget with ε > 0 and 0 ≤ δ < 1. A float stands for the decimal it prints as."""
        budget = cls(_decimal(epsilon, "epsilon"), _decimal(delta, "delta"))
        least, most = EPSILON_RANGE
        if budget.epsilon <= 0:
            raise ValueError(f"epsilon must be positive, not {epsilon}")
        if not least <= budget.epsilon <= most:
            raise ValueError(f"epsilon must be between {least:e} and {most:e}, not {epsilon}")
        if not 0 <= budget.delta < 1:
            raise ValueError(f"delta must be at least 0 and less than 1, not {delta}")
        return budget

    def __add__(self, other: Budget) -> Budget:
        return Budget(_EXACT.add(self.epsilon, other.epsilon), _EXACT.add(self.delta, other.delta))

    def __sub__(self, other: Budget) -> Budget:
        return self + Budget(other.epsilon.copy_negate(), other.delta.copy_negate())

    def __str__(self) -> str:
        return f"ε = {plain(self.epsilon)}, δ = {plain(self.delta)}"

    def covers(self, cost: Budget) -> bool:
        return cost.epsilon <= self.epsilon and cost.delta <= self.delta

    def as_floats(self) -> dict[str, Any]:
        """The keys ``epsilon`` and ``delta``, for JSON."""
        return {"epsilon": float(self.epsilon), "delta": float(self.delta)}

    def rounded_down(self) -> tuple[float, float]:
        """ε and δ as floats that are no larger than the decimals."""
        return _float_below(self.epsilon), _float_below(self.delta)


def plain(amount: Decimal) -> str:
    """A decimal in full, without trailing zeros."""
    amount = amount.normalize(_EXACT)
    return f"{amount:e}" if 0 < abs(amount) < Decimal("1e-4") else f"{amount:f}"


def _decimal(amount: Amount, name: str) -> Decimal:
    try:
        value = Decimal(str(amount))
    except InvalidOperation:
        raise ValueError(f"{name} must be a number such as 0.5 or 1e-6, not {amount!r}") from None
    if not value.is_finite():
        raise ValueError(f"{name} must be finite, not {amount}")
    if int(value.as_tuple().exponent) < -_MOST_PLACES:
        raise ValueError(f"{name} may have at most {_MOST_PLACES} decimal places")
    return value


def _float_below(amount: Decimal) -> float:
    nearest = float(amount)
    return nearest if Decimal(nearest) <= amount else math.nextafter(nearest, 0)

"""The estimands that a study file can name."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, TypeAdapter

from curator.estimands.base import Estimand, SomeEstimand
from curator.estimands.cells import CellPropensity
from curator.estimands.custom.estimator import Estimator
from curator.estimands.difference import Difference
from curator.estimands.grouped import Grouped
from curator.estimands.ips import InversePropensity
from curator.estimands.mean import Mean
from curator.estimands.quantile import Quantile
from curator.estimands.ratios import MeanOfRatios
from curator.estimands.regression import Regression
from curator.rdd.estimand import Discontinuity

_KINDS: TypeAdapter[Any] = TypeAdapter(
    Annotated[
        Mean
        | MeanOfRatios
        | Difference
        | InversePropensity
        | Discontinuity
        | Quantile
        | Regression
        | Estimator,
        Field(discriminator="kind"),
    ]
)
_GROUP_KEYS = "by", "levels"


def read_estimand(table: Any) -> Any:
    """An ``[estimand]`` table as an instance of its class."""
    if isinstance(table, Estimand):
        return table
    if not isinstance(table, dict):
        return _KINDS.validate_python(table)
    if groups := {k: table[k] for k in _GROUP_KEYS if k in table}:
        each = read_estimand({key: table[key] for key in table if key not in groups})
        return Grouped.model_validate(groups | {"each": each})
    if table.get("kind") == "ips" and "cells" in table:
        return CellPropensity.model_validate(table)
    return _KINDS.validate_python(table)


AnyEstimand = Annotated[SomeEstimand, BeforeValidator(read_estimand)]

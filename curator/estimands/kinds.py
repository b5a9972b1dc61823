"""The estimands that a study file can name."""

from typing import Annotated

from pydantic import Field

from curator.estimands.mean import Mean
from curator.estimands.ratios import MeanOfRatios

AnyEstimand = Annotated[Mean | MeanOfRatios, Field(discriminator="kind")]

from .base import Check as Check
from .base import CheckPreview as CheckPreview
from .bins import BinnedPlot as BinnedPlot
from .bins import ManipulationTest as ManipulationTest
from .placebo import PlaceboTest as PlaceboTest
from .result import CheckResult as CheckResult
from .result import load_check as load_check

from .protocol import Atoms as Atoms
from .protocol import Model as Model
from .protocol import ModelBase as ModelBase
from .protocol import random_set as random_set
from .regimes import RegimeLimit as RegimeLimit
from .simulation import lay_out as lay_out
from .simulation import simulate_pairs as simulate_pairs
from .simulation import simulate_sets as simulate_sets

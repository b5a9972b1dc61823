from .protocol import Atoms as Atoms
from .protocol import Model as Model
from .protocol import ModelBase as ModelBase
from .protocol import random_set as random_set

from . import models as models
from . import rdd as rdd
from .mappings.fit import Fit as Fit
from .mappings.mapping import DecisionMapping as DecisionMapping
from .mappings.mapping import load_mapping as load_mapping
from .models.members import Members as Members

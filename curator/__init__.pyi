from . import models as models
from . import rdd as rdd

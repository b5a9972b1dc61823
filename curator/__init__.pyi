from . import models as models
from . import rdd as rdd
from .models.members import Members as Members

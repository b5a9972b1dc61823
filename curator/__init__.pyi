from . import rdd as rdd

from .atomic import atomic_write as atomic_write
from .errors import LimitError as LimitError
from .errors import PrecisionError as PrecisionError
from .errors import UnboundedError as UnboundedError
from .files.columns import read_columns as read_columns
from .files.columns import write_csv as write_csv
from .random.chunks import map_chunks as map_chunks
from .random.cluster import connect as connect

from .errors import InputError as InputError
from .errors import ReadError as ReadError
from .errors import SkinoctError as SkinoctError
from .io import read as read
from .layers import Layers as Layers
from .measurement import measure as measure
from .measurement import summarise as summarise
from .scan import Scan as Scan
from .segmentation import segment as segment
from .simulation import simulate as simulate

__version__: str

from .errors import InputError as InputError
from .errors import ReadError as ReadError
from .errors import SkinoctError as SkinoctError
from .io import read as read
from .layers import Layers as Layers
from .measurement import attenuation_map as attenuation_map
from .measurement import measure as measure
from .measurement import summarise as summarise
from .scan import Scan as Scan
from .segmentation import Anchor as Anchor
from .segmentation import load_model as load_model
from .segmentation import segment as segment
from .simulation import simulate as simulate

__version__: str

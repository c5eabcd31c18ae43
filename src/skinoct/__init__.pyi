from .despeckling import despeckle as despeckle
from .despeckling import speckle_size as speckle_size
from .errors import InputError as InputError
from .errors import ReadError as ReadError
from .errors import SkinoctError as SkinoctError
from .features import extract_features as extract_features
from .io import read as read
from .layers import Layers as Layers
from .measurement.attenuation import attenuation_map as attenuation_map
from .measurement.table import measure as measure
from .measurement.table import summarise as summarise
from .scan import Focus as Focus
from .scan import Scan as Scan
from .segmentation.anchors import Anchor as Anchor
from .segmentation.pipeline import segment as segment
from .segmentation.registry import load_model as load_model
from .simulation import simulate as simulate

__version__: str

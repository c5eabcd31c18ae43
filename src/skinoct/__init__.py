"""Find the layers of skin in OCT scans and measure them. Research software: it makes no diagnostic claim."""

import lazy_loader

__version__ = "0.2.0"

# The public names are listed in __init__.pyi, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

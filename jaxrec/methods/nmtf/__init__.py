"""NMF, NMTF, FE-NMTF and PE-NMTF: X ~ U S [V1, V2]', non-negative, with V1 frozen."""

import lazy_loader

# The names are in __init__.pyi, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

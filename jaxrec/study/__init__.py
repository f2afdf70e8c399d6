"""Whole studies: comparing methods, tuning them and plotting the results."""

import lazy_loader

# The names are in __init__.pyi, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

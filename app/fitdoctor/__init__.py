"""Tells why a model fails and what to do next.

The public names are the imports in __init__.pyi. Each runs on first use, so importing this package costs nothing.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

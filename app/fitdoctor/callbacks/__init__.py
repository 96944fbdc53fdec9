"""`Watch` as a callback of each training framework. A framework is imported when its callback is first named."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

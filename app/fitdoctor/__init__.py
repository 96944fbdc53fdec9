"""Tells why a model fails and what to do next.

The public names are the imports in __init__.pyi. Each runs on first use, so importing this package costs nothing.
"""

import lazy_loader

from fitdoctor.schemas.display import WRITERS as _WRITERS

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _as_html(result):
    from fitdoctor.reports.html import fragment

    return fragment(result)


def _as_text(result):
    from fitdoctor.reports.text import report

    return report(result)


_WRITERS.update(html=_as_html, text=_as_text)

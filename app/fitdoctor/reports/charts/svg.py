"""Matplotlib's SVG, made fit to embed."""

import re
from xml.etree import ElementTree

from fitdoctor.reports.charts.style import VIEWER_FONTS
from fitdoctor.reports.wording import printable

_NAMESPACE = "http://www.w3.org/2000/svg"
# A hundredth of a pixel is as fine as any screen or printer shows.
_EXTRA_DECIMALS = re.compile(r"(?<=\.\d\d)\d+")


def tidy(drawing: str, title: str, description: str) -> str:
    """Name the picture for screen readers, and take out what would leak into a page or break its content policy."""
    root = ElementTree.fromstring(drawing)
    for element in root.iter():
        _tidy_element(element)
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child.tag not in ("metadata", "style")]
    _, _, width, height = root.attrib["viewBox"].split()
    root.attrib = {
        "xmlns": _NAMESPACE,
        "role": "img",
        "width": width,
        "height": height,
        "viewBox": root.attrib["viewBox"],
        "font-family": VIEWER_FONTS,
        "stroke-linejoin": "round",
    }
    for index, (tag, text) in enumerate((("title", title), ("desc", description))):
        root.insert(index, ElementTree.Element(tag))
        root[index].text = printable(text)
    return ElementTree.tostring(root, encoding="unicode") + "\n"


def _tidy_element(element: ElementTree.Element) -> None:
    element.tag = _local(element.tag)
    element.tail = None
    if element.tag != "text":
        element.text = None
    attributes = {_local(name): value for name, value in element.attrib.items()}
    for declaration in filter(None, attributes.pop("style", "").split(";")):
        name, _, value = declaration.partition(":")
        attributes[name.strip()] = value.strip()
    attributes.pop("font-family", None)
    if element.tag == "g":
        # Nothing refers to these, and they repeat from chart to chart.
        attributes.pop("id", None)
    if "d" in attributes:
        attributes["d"] = " ".join(_EXTRA_DECIMALS.sub("", attributes["d"]).split())
    element.attrib = attributes


def _local(name: str) -> str:
    return name.rpartition("}")[2]

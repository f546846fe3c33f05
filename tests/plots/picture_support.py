"""Helpers for the tests of pictures."""

from xml.etree import ElementTree


def texts(svg):
    return ["".join(node.itertext()) for node in ElementTree.fromstring(svg).iterfind(".//{*}text")]

"""Shapes of graph for growth.py. Each yields the lines of a model of size n in the text form."""

from scaling import chains, control_flow, networks, width
from scaling.common import SHAPES

__all__ = ["SHAPES", "chains", "control_flow", "networks", "width"]

"""The catalogue of faults. Each stages itself in a Scene, and returns the root cause that the doctor must give."""

from . import cluster, identities, pods, stuck, traffic
from .fault import CATALOGUE

__all__ = ["CATALOGUE", "cluster", "identities", "pods", "stuck", "traffic"]

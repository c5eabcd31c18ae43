"""A seeded simulator of skin B-scans and volumes, with exact boundaries and known attenuation."""

from skinoct.simulation.render import Simulation, simulate
from skinoct.simulation.settings import Disease, Scanner, Skin, Vessels

__all__ = ["Disease", "Scanner", "Simulation", "Skin", "Vessels", "simulate"]

"""A seeded simulator of skin B-scans and volumes, with exact boundaries and known attenuation."""

from skinoct.simulation.render import Simulation, simulate
from skinoct.simulation.settings import Scanner, Skin, Vessels

__all__ = ["Scanner", "Simulation", "Skin", "Vessels", "simulate"]

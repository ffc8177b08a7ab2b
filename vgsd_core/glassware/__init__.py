"""Detecting drinking glasses with transparent visual words (Fritz et al. 2009)."""

from vgsd_core.glassware.detector import Box, GlasswareDetector

__all__ = ["Box", "GlasswareDetector"]

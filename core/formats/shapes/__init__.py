"""Outlines and surfaces, for other programs."""

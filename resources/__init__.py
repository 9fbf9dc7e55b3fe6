"""Data that ships with the program: lessons, presets, weights and the icon."""

from pathlib import Path

FOLDER = Path(__file__).parent

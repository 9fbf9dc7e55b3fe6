"""Find the rest: from a few outlined objects to all those like them."""

from core.segmentation.finder.model import Finder, find_rest

__all__ = ["Finder", "find_rest"]

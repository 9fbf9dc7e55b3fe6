"""ContourLab's own files."""

"""The auto method: a small network proposes the region, and a contour energy settles it."""

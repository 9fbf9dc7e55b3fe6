"""Active contours: seeds in, labels and outlines out."""

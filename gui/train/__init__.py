"""The segmenter in the window: the Train workspace, and its panel in Segment."""

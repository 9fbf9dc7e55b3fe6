"""The image, its objects, and what can be done to them."""

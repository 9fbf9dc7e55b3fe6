"""The window. It draws and listens; the numerics are in core."""

"""The search along a drawing's normals."""

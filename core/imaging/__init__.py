"""Images, their grids, and the operations on arrays that know nothing of objects."""

"""The label table, the active label, and what may be painted over."""

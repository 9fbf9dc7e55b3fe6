"""The label table, and the active label and layer."""

"""Learners that fit a table one step at a time."""

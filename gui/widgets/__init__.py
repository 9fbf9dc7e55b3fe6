"""Widgets that know nothing of either workspace."""

"""Widgets that know nothing of any workspace."""

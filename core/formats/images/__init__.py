"""Readers and writers of pictures and volumes."""

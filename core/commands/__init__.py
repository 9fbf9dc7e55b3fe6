"""The commands that main.py offers. Each imports what it needs only when it runs."""

"""The main window, and what it offers to both workspaces."""

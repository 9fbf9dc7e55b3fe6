"""The main window, and what it offers to the workspaces."""

"""All that is saved: the state of both workspaces, studies and projects."""

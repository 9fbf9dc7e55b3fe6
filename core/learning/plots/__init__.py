"""What the Learn workspace draws, worked out from a run. Nothing here changes the run."""

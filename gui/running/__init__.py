"""Work off the window's thread, and the controls and plots of a run."""

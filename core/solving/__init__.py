"""One contract for every solver, and the run that drives it."""

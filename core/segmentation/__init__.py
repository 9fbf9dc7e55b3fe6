"""From a plan to labels: in one run, slice by slice, or from examples."""

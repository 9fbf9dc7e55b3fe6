"""One recipe on many cases."""

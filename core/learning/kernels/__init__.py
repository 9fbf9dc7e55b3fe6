"""The learners' compiled inner loops."""

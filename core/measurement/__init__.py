"""Shape and intensity features of objects, their summaries, and agreement between masks."""

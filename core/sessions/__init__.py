"""All that is saved: the state of Segment and Learn, studies and projects."""

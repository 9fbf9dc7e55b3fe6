"""The snake: an elastic chain of points that slides down an energy landscape."""

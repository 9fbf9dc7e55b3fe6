"""What the level set methods share. φ is negative inside, and NaN where no contour may go."""

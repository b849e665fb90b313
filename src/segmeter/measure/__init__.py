"""Geometry to numbers. Nothing here knows how a contour was made."""

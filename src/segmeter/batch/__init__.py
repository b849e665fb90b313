"""Many cases in, one table out."""

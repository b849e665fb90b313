"""Scores over many cases: masks against references, and measurements against a reader's."""

"""A saved case: its automatic result, its source, people's corrections, and its exports."""

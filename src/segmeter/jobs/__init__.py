"""The four jobs. Each chooses a method, runs it, measures the labels and judges the result."""

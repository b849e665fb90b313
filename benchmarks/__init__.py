"""Commands that regenerate every figure in the docs: python -m benchmarks --help"""

"""Benchmarks, which `make bench` runs. docs/speed.md holds their figures."""

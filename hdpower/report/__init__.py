"""Figures and printed tables, made from a study's CSV alone."""

"""Data in, statistic and p-value out."""

"""Users' own statistics and families."""

"""Plan, seed, run and store the trials of a study."""

"""What users call: the functions behind the commands."""

"""Users' data as one `Dataset`, from any source, and the checks of it."""

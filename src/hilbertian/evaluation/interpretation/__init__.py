"""What the data and the model show besides an error: maps, important bins, associations."""

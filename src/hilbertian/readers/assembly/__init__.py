"""From what a format read to a data set: its labels, its test part, its views and its filters."""

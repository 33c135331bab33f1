"""Files that describe bins: coordinates, similarities and trees."""

"""What to analyse: plain, serialisable values."""

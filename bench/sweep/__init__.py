"""Models of one operator each, on tiny, mid-sized, large and awkward shapes."""

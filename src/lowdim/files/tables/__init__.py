"""Table files, read in pieces, as people really save them."""

"""The parts that every method shares. Nothing here imports the rest of lowdim."""

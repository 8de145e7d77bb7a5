"""Speed, memory and quality beside the peers. Run with `make bench`."""

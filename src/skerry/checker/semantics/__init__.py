"""What ops mean: running a function symbolically turns it into terms."""

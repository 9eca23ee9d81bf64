"""Ways to go on where the prover alone fails: aligning, cutting, ordering and rejoining."""

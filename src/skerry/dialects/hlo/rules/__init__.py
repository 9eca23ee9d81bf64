"""The type rules of HLO ops, by family. Each one both verifies an op and infers its results."""

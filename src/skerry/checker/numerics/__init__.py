"""Running what cannot be proved, and judging whether the numbers agree."""

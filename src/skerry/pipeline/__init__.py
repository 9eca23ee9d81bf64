"""Finding passes by name, reading pipeline text, and running passes with hooks around them."""

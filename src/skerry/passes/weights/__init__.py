"""Moving weights between a module and a file."""

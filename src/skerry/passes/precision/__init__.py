"""Computing and storing in fewer bits."""

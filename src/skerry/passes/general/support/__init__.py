"""Parts of the general passes that are no pass themselves."""

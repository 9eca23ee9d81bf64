"""Parts of the HLO passes that are no pass themselves."""

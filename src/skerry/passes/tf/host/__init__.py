"""Outside compilation: the passes that move ops out of a cluster, to run on the host."""

"""What runs in JAX's worker, through `client.ask`. The caller's process never imports it."""

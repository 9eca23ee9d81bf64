"""What runs in TensorFlow's worker, through `client.ask`. The caller's process never imports it."""

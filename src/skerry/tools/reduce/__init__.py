"""The reducer: shrinks a module for as long as a test still finds it interesting."""

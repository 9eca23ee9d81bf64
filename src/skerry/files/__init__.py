"""Loading and saving: text, bytecode, SavedModel and GraphDef."""

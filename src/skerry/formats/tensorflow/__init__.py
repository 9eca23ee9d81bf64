"""TensorFlow's functions, GraphDefs and SavedModels, in and out."""

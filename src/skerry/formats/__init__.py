"""Modules in and out: text, bytecode, GraphDef and SavedModel."""

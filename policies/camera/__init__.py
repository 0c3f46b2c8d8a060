"""A policy that sees: it estimates the objects from three pictures, and runs the starter's flow network on that."""

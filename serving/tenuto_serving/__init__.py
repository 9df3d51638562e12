"""Bundles behind one keyed HTTP API, on Ray Serve."""

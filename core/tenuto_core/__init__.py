"""The types, settings and storage that every other part of Tenuto shares."""

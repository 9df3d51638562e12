"""Arrays to bundles, and bundles to registered, promoted versions."""

"""The experiments of the paper *Probabilistic Textual Time Series Depression Detection*, and users' own grids."""

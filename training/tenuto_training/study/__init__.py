"""The study of the paper *Entropy-Dominated Temporal Vocal Dynamics as Digital Biomarkers for Depression Detection*."""

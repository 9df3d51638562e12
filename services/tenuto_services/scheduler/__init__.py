"""The scheduler, which retrains on labelled traffic and takes the result through the gate."""

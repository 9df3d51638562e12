"""The probabilistic questionnaire scorer."""

"""Nested cross-validation: rank in each fold, then tune, fit and calibrate."""

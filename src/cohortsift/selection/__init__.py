"""Selectors, which pick variables. The public ones are scikit-learn estimators too."""

"""The four error rates, thresholds, and the estimators of the paper."""

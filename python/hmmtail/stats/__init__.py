"""Estimators and calibration, for any model behind the seam of `models.base.Model`."""

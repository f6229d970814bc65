"""Least squares on compiled programs: one Levenberg-Marquardt loop, and one covariance."""

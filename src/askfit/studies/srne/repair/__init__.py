"""The arm `repaired`: a network trained by gradients on both form and function."""

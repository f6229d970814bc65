"""What every study uses."""

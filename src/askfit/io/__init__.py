"""Users' tables of measurements: CSV, TSV, whitespace-separated text and xlsx."""

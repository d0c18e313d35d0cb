"""What is made from samples: limits, bands, figures and files."""

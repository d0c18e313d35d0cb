"""Published analyses, redone beside their printed values."""

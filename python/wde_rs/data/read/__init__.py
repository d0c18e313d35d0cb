"""Reading tables and matrices, as people and publishers save them."""

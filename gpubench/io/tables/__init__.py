"""What all tables share, whatever their file: finding the header, each column's role and each cell's value."""

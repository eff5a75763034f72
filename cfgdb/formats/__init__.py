"""Users' objects and files, checked and turned into graphs."""

"""The HTTP front end. Only `protocol`, which clients share, is light to import."""

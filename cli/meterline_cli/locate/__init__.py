"""Finds an issue's positions in a file on this machine. Nothing of the file is sent anywhere."""

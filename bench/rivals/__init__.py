"""tokdyno, the floor and other clients against a server that knows its true times."""

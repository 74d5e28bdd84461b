"""What the history teaches, and the futures that follow from it. It imports no Django."""

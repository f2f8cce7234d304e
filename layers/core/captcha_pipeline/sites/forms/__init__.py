"""From a page's bytes to the post that a browser would make. Nothing here does I/O."""

"""Reading HTML: character sets, the tree, links and visible words. Nothing here does I/O."""

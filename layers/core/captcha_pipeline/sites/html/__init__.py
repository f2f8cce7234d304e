"""Reading HTML: character sets, tags, nesting, links and selectors. Nothing here does I/O."""

"""Text to signal: opinions on aspects, emoji sentiment and agreement among raters."""

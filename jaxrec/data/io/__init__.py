"""From files and frames to tables, and from those to feedback."""

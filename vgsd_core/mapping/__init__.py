"""From masks to a map: cameras, transforms, locating panes, fusing evidence."""

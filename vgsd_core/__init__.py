"""Glass detection and mapping, with no dependency on ROS."""

"""ROS 2 nodes. All perception is in `vgsd_core`."""

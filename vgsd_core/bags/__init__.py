"""Reading, writing and replaying ROS bags, with no ROS install."""

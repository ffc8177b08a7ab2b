"""Reads the mask with cv_bridge and the glass points with sensor_msgs_py."""

import rclpy
from cv_bridge import CvBridge
from sensor_msgs.msg import Image, PointCloud2
from sensor_msgs_py.point_cloud2 import read_points_numpy


def on_mask(message: Image) -> None:
    mask = CvBridge().imgmsg_to_cv2(message, "mono8")
    print(f"{(mask > 0).mean():.0%} of the image is glass", flush=True)


def on_points(message: PointCloud2) -> None:
    points = read_points_numpy(message, ["x", "y", "z"])
    print(f"{len(points)} glass points in {message.header.frame_id}", flush=True)


if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("glass_consumer")
    node.create_subscription(Image, "glass/mask", on_mask, 1)
    node.create_subscription(PointCloud2, "glass/points", on_points, 1)
    rclpy.spin(node)

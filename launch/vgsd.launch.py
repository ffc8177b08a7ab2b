"""The glass node, and RViz on request."""

from launch.actions import DeclareLaunchArgument
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration, PythonExpression
from launch_ros.actions import Node

from launch import LaunchDescription
from vgsd_ros.launching import node_actions, shared_file

TOPICS = ["image", "camera_info", "depth", "depth_camera_info", "scan", "map"]
PARAMETERS = {
    "model": str,
    "device": str,
    "camera_height": float,
    "camera_pitch": float,
    "use_sim_time": bool,
}


def generate_launch_description() -> LaunchDescription:
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        arguments=["-d", shared_file("config", "vgsd.rviz")],
        parameters=[
            {
                "use_sim_time": PythonExpression(
                    ["'", LaunchConfiguration("use_sim_time"), "'.lower() == 'true'"]
                )
            }
        ],
        condition=IfCondition(LaunchConfiguration("rviz")),
    )
    show_rviz = DeclareLaunchArgument("rviz", default_value="false", description="Open RViz")
    return LaunchDescription([*node_actions("vgsd_node", "vgsd", TOPICS, PARAMETERS), show_rviz, rviz])

"""A bag through the live node on simulated time. It takes the arguments of vgsd.launch.py too."""

from launch.actions import DeclareLaunchArgument, ExecuteProcess, IncludeLaunchDescription
from launch.conditions import IfCondition, UnlessCondition
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration

from launch import LaunchDescription
from vgsd_ros.launching import shared_file


def generate_launch_description() -> LaunchDescription:
    bag, rate, delay, loop = map(LaunchConfiguration, ("bag", "rate", "delay", "loop"))
    play = ["ros2", "bag", "play", bag, "--rate", rate, "--delay", delay, "--clock", "100"]
    node = PythonLaunchDescriptionSource(shared_file("launch", "vgsd.launch.py"))
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="A ROS 2 bag"),
            DeclareLaunchArgument("rate", default_value="1.0", description="Playback speed"),
            DeclareLaunchArgument("delay", default_value="5", description="Seconds for the model to load"),
            DeclareLaunchArgument("loop", default_value="false", description="Play it over and over"),
            IncludeLaunchDescription(node, launch_arguments=[("use_sim_time", "true")]),
            ExecuteProcess(cmd=[*play, "--loop"], condition=IfCondition(loop), output="screen"),
            ExecuteProcess(cmd=play, condition=UnlessCondition(loop), output="screen"),
        ]
    )

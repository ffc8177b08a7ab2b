"""The node that finds drinking glasses."""

from launch import LaunchDescription
from vgsd_ros.launching import node_actions

PARAMETERS = {"model": str, "threshold": float, "use_sim_time": bool}


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(node_actions("vgsd_glassware_node", "vgsd_glassware", ["image"], PARAMETERS))

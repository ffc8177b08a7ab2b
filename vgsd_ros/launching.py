"""What the launch files share."""

from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node


def shared_file(*parts: str) -> str:
    return str(Path(get_package_share_directory("vgsd_ros"), *parts))


def node_actions(executable: str, name: str, topics: list[str], parameters: dict[str, type]) -> list[Any]:
    """A node with an argument for each input topic and for a few parameters; the rest are in `params`."""

    def start(context: Any) -> list[Node]:
        given = context.launch_configurations
        # An argument that is left empty must not override the parameter file.
        overrides = {
            key: given[key].lower() == "true" if kind is bool else kind(given[key])
            for key, kind in parameters.items()
            if given[key]
        }
        node = Node(
            package="vgsd_ros",
            executable=executable,
            name=name,
            namespace=given["namespace"],
            output="screen",
            parameters=[given["params"], *([overrides] if overrides else [])],
            remappings=[(topic, given[topic]) for topic in topics if given[topic] != topic],
        )
        return [node]

    return [
        DeclareLaunchArgument(
            "params", default_value=shared_file("config", f"{name}.yaml"), description="Parameter file"
        ),
        DeclareLaunchArgument(
            "namespace", default_value="", description="Namespace of the node and its topics"
        ),
        *(DeclareLaunchArgument(topic, default_value=topic, description="Input topic") for topic in topics),
        *(
            DeclareLaunchArgument(key, default_value="", description="Overrides the parameter")
            for key in parameters
        ),
        OpaqueFunction(function=start),
    ]

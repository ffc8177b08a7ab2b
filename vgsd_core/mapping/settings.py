"""How masks become a map. These are also parameters of the node."""

from pydantic import Field

from vgsd_core.schema import Config


class MapSettings(Config):
    mapping: bool = Field(True, description="Build the glass map; false gives masks only")
    rectified: bool = Field(False, description="The images are rectified, so CameraInfo's P applies")
    calibration_file: str = Field("", description="Calibration to use in place of camera_info")
    camera_height: float = Field(
        0.0, ge=0, le=10, description="Metres above the floor; 0 takes the mounting from /tf"
    )
    camera_pitch: float = Field(
        0.0, ge=-1.5, le=1.5, description="Radians that the camera looks down, with camera_height"
    )
    camera_roll: float = Field(
        0.0, ge=-3.2, le=3.2, description="Radians about the viewing direction, with camera_height"
    )
    map_frame: str = Field("map", description="Frame of the glass map, once /tf reaches it")
    odom_frame: str = Field(
        "odom", min_length=1, description="Frame without jumps; the map's frame until then"
    )
    base_frame: str = Field(
        "base_link", min_length=1, description="The robot; the map's frame without odometry"
    )
    floor_frame: str = Field("base_footprint", description="A frame on the floor, if /tf has one")
    floor_z: float = Field(0.0, description="Height of the floor in odom_frame, when there is no floor_frame")
    transform_timeout: float = Field(
        1.0, gt=0, le=10, description="Seconds that a mask waits for its transform"
    )
    resolution: float = Field(0.05, ge=0.02, le=0.5, description="Metres across a map cell")
    max_range: float = Field(4.5, ge=1, le=8, description="Metres beyond which glass is not mapped")
    robot_height: float = Field(
        0.6, gt=0, le=3, description="Panes that start higher than this are not marked"
    )
    robot_radius: float = Field(
        0.15, ge=0, le=1, description="Marks that the robot's centre passes this near are retracted"
    )
    max_cells: int = Field(
        200_000, ge=1000, le=5_000_000, description="Glass cells kept; the farthest go first"
    )

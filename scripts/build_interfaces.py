"""Builds into this venv the two message packages that the ROS wheels lack.

The definitions list only the fields of the standard messages, which makes them wire-compatible.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

PACKAGES = {
    "tf2_msgs": {"TFMessage": "geometry_msgs/TransformStamped[] transforms"},
    "vision_msgs": {
        "Point2D": "float64 x\nfloat64 y",
        "Pose2D": "Point2D position\nfloat64 theta",
        "BoundingBox2D": "Pose2D center\nfloat64 size_x\nfloat64 size_y",
        "ObjectHypothesis": "string class_id\nfloat64 score",
        "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose",
        "Detection2D": (
            "std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox2D bbox\nstring id"
        ),
        "Detection2DArray": "std_msgs/Header header\nDetection2D[] detections",
    },
}
MANIFEST = """<package format="3"><name>{name}</name><version>0.0.0</version>
<description>Messages</description>
<maintainer email="maintainers@vgsd-ros.invalid">vgsd_ros</maintainer><license>Apache-2.0</license>
<member_of_group>rosidl_interface_packages</member_of_group></package>
"""
PROJECT = """cmake_minimum_required(VERSION 3.20)
project({name})
foreach(dependency ament_cmake rosidl_default_generators std_msgs geometry_msgs)
  find_package(${{dependency}} REQUIRED)
endforeach()
rosidl_generate_interfaces({name} {files} DEPENDENCIES std_msgs geometry_msgs)
ament_package()
"""
VENV = Path(sys.prefix)


def build(name: str, messages: dict[str, str], source: Path) -> None:
    (source / "msg").mkdir()
    for message, fields in messages.items():
        (source / "msg" / f"{message}.msg").write_text(fields + "\n")
    files = " ".join(f"msg/{message}.msg" for message in messages)
    (source / "package.xml").write_text(MANIFEST.format(name=name))
    (source / "CMakeLists.txt").write_text(PROJECT.format(name=name, files=files))
    options = {
        "CMAKE_PREFIX_PATH": VENV, "CMAKE_INSTALL_PREFIX": VENV, "CMAKE_INSTALL_LIBDIR": "lib",
        "BUILD_TESTING": "OFF", "Python3_EXECUTABLE": sys.executable,
    }  # fmt: skip
    for arguments in (
        ["-S", ".", "-B", "build", *(f"-D{option}={value}" for option, value in options.items())],
        ["--build", "build", "--parallel", str(os.cpu_count()), "--target", "install"],
    ):
        environment = os.environ | {"AMENT_PREFIX_PATH": str(VENV)}
        done = subprocess.run(
            [VENV / "bin/cmake", *arguments], cwd=source, env=environment, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(
                f"{done.stdout}{done.stderr}\nbuilding {name} failed; "
                "it needs a C++ compiler and Python's headers"
            )


def main() -> None:
    if sys.prefix == sys.base_prefix:
        sys.exit("run this with the Python of the project's .venv")
    # The wheels' CMake files name the Python of the machine that built them.
    for path in (VENV / "share").rglob("*.cmake"):
        if '"/opt/python/' in (text := path.read_text()):
            path.write_text(re.sub(r'"/opt/python/[^"]*"', '""', text))
    for name, messages in PACKAGES.items():
        print(f"building {name}")
        with tempfile.TemporaryDirectory() as source:
            build(name, messages, Path(source))


if __name__ == "__main__":
    main()

"""One package for both colcon and pip."""

from glob import glob
from pathlib import Path

from setuptools import find_packages, setup


def requirements(name: str) -> list[str]:
    lines = (Path(__file__).parent / "requirements" / f"{name}.txt").read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


setup(
    name="vgsd_ros",
    version="0.1.0",
    description="Finds glass walls and doors in camera images with VGSD-Net, and maps them for Nav2.",
    python_requires=">=3.10",
    license="Apache-2.0",
    packages=find_packages(include=["vgsd_core*", "vgsd_ros*"]),
    package_data={"vgsd_core": ["py.typed", "weights/*", "training/recipes/*", "evaluation/*.html"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/vgsd_ros"]),
        ("share/vgsd_ros", ["package.xml"]),
        ("share/vgsd_ros/config", glob("config/*")),
        ("share/vgsd_ros/launch", glob("launch/*.launch.py")),
    ],
    install_requires=requirements("runtime"),
    extras_require={"tools": requirements("tools"), "test": ["pytest", "hypothesis"]},
    entry_points={
        "console_scripts": [
            "vgsd = vgsd_core.cli.main:main",
            "vgsd_node = vgsd_ros.main:glass_node",
            "vgsd_glassware_node = vgsd_ros.main:glassware_node",
        ]
    },
)

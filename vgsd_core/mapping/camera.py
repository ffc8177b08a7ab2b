"""A calibrated camera: pixels to rays and back."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.errors import InputError, first_line
from vgsd_core.files import read_yaml

FISHEYE = ("equidistant", "fisheye")
MODELS = ("", "plumb_bob", "rational_polynomial", *FISHEYE)
IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4)


@dataclass(frozen=True)
class Camera:
    """Hashable, so that tables derived from a calibration can be cached."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    model: str = "plumb_bob"
    distortion: tuple[float, ...] = ()
    rectification: tuple[float, ...] = IDENTITY
    """Turns the optical frame into the one that the pixels are in."""

    def __post_init__(self) -> None:
        numbers = (self.fx, self.fy, self.cx, self.cy, *self.distortion, *self.rectification)
        if not np.isfinite(numbers).all() or min(self.fx, self.fy, self.width, self.height) <= 0:
            raise InputError("the camera is not calibrated: its CameraInfo has no focal length or size")
        if self.model not in MODELS or len(self.distortion) > 14:
            raise InputError(f"distortion model '{self.model}' is not one of {', '.join(MODELS[1:])}")

    @classmethod
    def from_field_of_view(cls, width: int, height: int, degrees: float) -> "Camera":
        focal = float(width / 2 / np.tan(np.radians(degrees) / 2))
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @classmethod
    def from_info(cls, info: Any, rectified: bool = False) -> "Camera":
        """From a ROS 1 or ROS 2 CameraInfo, with its binning and region of interest applied."""
        fields = {name: getattr(info, name if hasattr(info, name) else name.upper()) for name in "kdrp"}
        full = cls._from_matrices(info.width, info.height, info.distortion_model, rectified, **fields)
        roi = info.roi
        width, height = roi.width or full.width, roi.height or full.height
        cropped = replace(
            full, width=width, height=height, cx=full.cx - roi.x_offset, cy=full.cy - roi.y_offset
        )
        return cropped.resized(width // max(info.binning_x, 1), height // max(info.binning_y, 1))

    @classmethod
    def from_file(cls, path: Path, rectified: bool = False) -> "Camera":
        """From camera_calibration's YAML, or a CameraInfo written as YAML or JSON."""
        content = {str(name).lower(): value for name, value in read_yaml(path).items()}
        long_names = {
            "k": "camera_matrix", "d": "distortion_coefficients",
            "r": "rectification_matrix", "p": "projection_matrix",
        }  # fmt: skip
        try:
            fields = {
                short: content[long]["data"] if long in content else content.get(short, ())
                for short, long in long_names.items()
            }
            width, height = (content.get(f"image_{n}") or content[n] for n in ("width", "height"))
            model = content.get("distortion_model", "plumb_bob")
            return cls._from_matrices(width, height, model, rectified, **fields)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(f"{path} is not a usable camera calibration: {first_line(error)}") from error

    @classmethod
    def _from_matrices(
        cls, width: int, height: int, model: str, rectified: bool, k: Any, d: Any, r: Any, p: Any
    ) -> "Camera":
        k, d, r, p = (tuple(map(float, values)) for values in (k, d, r, p))
        if rectified:
            turn = r if any(r) else IDENTITY
            return cls(int(width), int(height), p[0], p[5], p[2], p[6], rectification=turn)
        return cls(int(width), int(height), k[0], k[4], k[2], k[5], model, d)

    def resized(self, width: int, height: int) -> "Camera":
        across, down = width / self.width, height / self.height
        return replace(
            self, width=width, height=height, fx=self.fx * across, fy=self.fy * down,
            cx=(self.cx + 0.5) * across - 0.5, cy=(self.cy + 0.5) * down - 0.5,
        )  # fmt: skip

    @cached_property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)

    @cached_property
    def _coefficients(self) -> Array:
        return np.array([*self.distortion, *[0.0] * 14])[: 4 if self.model in FISHEYE else 14]

    def rays(self, pixels: Array) -> Array:
        """N x 2 pixels to N x 3 unit rays in the optical frame; NaN where the model has no inverse."""
        pixels = pixels.astype(np.float64)
        flat = (pixels - (self.cx, self.cy)) / (self.fx, self.fy)
        if self.model in FISHEYE:
            flat = cv2.fisheye.undistortPoints(pixels[:, None], self.matrix, self._coefficients)[:, 0]
        elif any(self.distortion):
            # OpenCV 5 folded undistortPointsIter into undistortPoints.
            undistort: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
            flat = undistort(
                pixels[:, None], self.matrix, self._coefficients, R=None, P=None, criteria=UNTIL_EXACT
            )[:, 0]
        rays = np.column_stack([flat, np.ones(len(flat))]) @ np.reshape(self.rectification, (3, 3))
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        if self.model in FISHEYE or any(self.distortion):
            rays[~(np.abs(self.project(rays) - pixels).max(1) < 0.5)] = np.nan
        return rays

    def pixel_rays(self) -> Array:
        """H x W x 3 rays, one for each pixel."""
        pixels = np.mgrid[: self.height, : self.width][::-1].reshape(2, -1).T
        return self.rays(pixels).reshape(self.height, self.width, 3)

    def project(self, points: Array) -> Array:
        """N x 3 points in front of the camera to N x 2 pixels."""
        points = points @ np.reshape(self.rectification, (3, 3)).T
        arguments = (points[:, None], np.zeros(3), np.zeros(3), self.matrix, self._coefficients)
        if self.model in FISHEYE:
            return cv2.fisheye.projectPoints(*arguments)[0][:, 0]
        if any(self.distortion):
            return cv2.projectPoints(*arguments)[0][:, 0]
        return points[:, :2] / points[:, 2:] * (self.fx, self.fy) + (self.cx, self.cy)

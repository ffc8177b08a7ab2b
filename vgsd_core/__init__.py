"""Glass detection and mapping, with no dependency on ROS."""

from vgsd_core.errors import InferenceError, InputError, ModelError, VgsdError
from vgsd_core.inference.detection import Detection
from vgsd_core.inference.detector import Detector

__version__ = "0.1.0"
__all__ = ["Detection", "Detector", "InferenceError", "InputError", "ModelError", "VgsdError"]

"""The node that publishes boxes around drinking glasses."""

import torch
from pydantic import Field
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from vgsd_core.glassware.detector import Box, GlasswareDetector, draw_boxes
from vgsd_core.inference.backend import thread_count
from vgsd_core.inference.settings import DetectorSettings
from vgsd_core.pipeline import Frame
from vgsd_core.settings import CameraSettings
from vgsd_core.topics import Fields, header_fields, image_fields
from vgsd_ros.camera import CameraInput, prefixed
from vgsd_ros.camera_node import CameraNode
from vgsd_ros.messages import fill
from vgsd_ros.subscriptions import RAW


class GlasswareSettings(CameraSettings):
    model: str = Field("", description="A file from `vgsd glassware train`; empty is the shipped detector")
    device: str = DetectorSettings.model_fields["device"]  # type: ignore[assignment]
    threads: int = DetectorSettings.model_fields["threads"]  # type: ignore[assignment]
    threshold: float = Field(0.0, description="SVM score above which a box is published")


class GlasswareNode(CameraNode[GlasswareSettings]):
    live_parameters = CameraNode.live_parameters | {"threshold"}

    def __init__(self) -> None:
        super().__init__("vgsd_glassware", GlasswareSettings)

    def load(self) -> None:
        torch.set_num_threads(thread_count(self.settings.threads))
        self._detector = GlasswareDetector(self.settings.model, self.settings.device)
        self._outputs = {
            name: (
                self.publisher("vision_msgs/Detection2DArray", prefixed(name, "glassware/detections")),
                self.publisher(RAW, prefixed(name, "glassware/overlay")),
            )
            for name in self.camera_names
        }

    def process(self, camera: CameraInput, frame: Frame) -> None:
        detections, overlay = self._outputs[camera.name]
        if not detections.get_subscription_count() and not overlay.get_subscription_count():
            return
        boxes, header = self._detector.detect(frame.rgb, self.settings.threshold), header_fields(frame.header)
        detections.publish(
            fill(Detection2DArray(), {"header": header, "detections": [_fields(header, b) for b in boxes]})
        )
        if overlay.get_subscription_count():
            overlay.publish(fill(Image(), image_fields(header, draw_boxes(frame.rgb, boxes))))

    def describe(self, camera: CameraInput) -> tuple[str, dict[str, str]]:
        return "", {"device": str(self._detector.device)}


def _fields(header: Fields, box: Box) -> Fields:
    centre = {"position": {"x": box.x + box.width / 2, "y": box.y + box.height / 2}}
    return {
        "header": header,
        "results": [{"hypothesis": {"class_id": "drinking_glass", "score": box.score}}],
        "bbox": {"center": centre, "size_x": box.width, "size_y": box.height},
    }

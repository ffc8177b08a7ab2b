"""Talking to the real node, for its tests."""

from functools import partial

import numpy as np
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from vgsd_core.simulation.recording import CAMERA_FRAME, IMAGE, header, mountings, publications
from vgsd_core.topics import image_fields
from vgsd_ros.demo import CAMERA_ONLY, send_frame

FAST = {"model": "fast", "device": "cpu"}


def image(rgb, stamp=1.0, **changes):
    return image_fields(header(stamp, CAMERA_FRAME), rgb) | changes


def mask_for(node, fields, topic="image", kind=IMAGE, output="glass/mask"):
    return node.answer(output, partial(node.publish, topic, kind, fields))


def pixels(message):
    return np.reshape(message.data, (message.height, message.width))


def diagnosis(node, text):
    """Wait until /diagnostics says this."""
    reports = node.received["/diagnostics"]
    reports.clear()
    node.wait(lambda: any(text in status.message for report in reports for status in report.status))
    return next(status for report in reports for status in report.status if text in status.message)


def drive_through(node, drive, shots, topics=CAMERA_ONLY):
    node.publish(*mountings(drive.rig))
    for shot, odometry in shots:
        node.answer(
            "glass/points", partial(send_frame, node, publications(shot, odometry, drive.rig), topics)
        )


def set_parameter(node, name, value):
    parameters = [Parameter(name, value=value).to_parameter_msg()]
    return node.call("vgsd/set_parameters", SetParameters, parameters=parameters).results[0]

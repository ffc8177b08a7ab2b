"""Declaring a settings class as described, checked ROS parameters."""

from collections.abc import Callable
from typing import Any, TypeVar

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from vgsd_core.errors import InputError
from vgsd_core.settings import CameraSettings

SettingsT = TypeVar("SettingsT", bound=CameraSettings)
BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


def declare(node: Node, kind: type[SettingsT], on_change: Callable[[dict[str, Any]], None]) -> SettingsT:
    """The node must declare its overrides automatically, which is how misspelt ones are seen."""
    given = {name: parameter.value for name, parameter in node.get_parameters_by_prefix("").items()}
    for name in kind.foreign_names(given):
        node.get_logger().warning(f"the parameter '{name}' is unknown and has no effect")
    settings = kind.checked({name: value for name, value in given.items() if name in kind.model_fields})
    for name, field in kind.model_fields.items():
        limits = [
            f"{words} {getattr(m, key)}"
            for m in field.metadata
            for key, words in BOUNDS.items()
            if hasattr(m, key)
        ]
        # Dynamic typing lets 1 stand for 1.0; the settings class does the checking.
        descriptor = ParameterDescriptor(
            description=field.description, additional_constraints=", ".join(limits), dynamic_typing=True
        )
        if node.has_parameter(name):
            node.undeclare_parameter(name)
        value = getattr(settings, name)
        node.declare_parameter(name, [""] if value == [] else value, descriptor, ignore_override=True)

    def check(parameters: list[Parameter]) -> SetParametersResult:
        try:
            on_change({p.name: p.value for p in parameters if p.name in kind.model_fields})
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(check)
    return settings

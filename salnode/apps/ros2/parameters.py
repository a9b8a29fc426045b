"""The node's settings as ROS parameters, kept alike in both directions."""

from collections.abc import Callable
from functools import reduce
from operator import getitem
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from salnode.client import Control
from salnode.settings import Declaration, Settings

_SECTIONS = Settings().to_mapping().keys()


class Parameters:
    """The node must have declared its overrides. `control` gives a client, or `None` while the node is silent."""

    def __init__(self, node: Node, settings: Settings, control: Callable[[], Control | None]) -> None:
        self._node, self._control, self._showing = node, control, False
        self._changes = _own({name: one.value for name, one in node.get_parameters_by_prefix("").items()})
        """All that parameters have changed, for a node that starts afresh."""
        self._settings = settings.changed(self._changes, folder=None)
        descriptors = [_descriptor(one) for one in Settings.declarations() if one.kind != "other"]
        descriptors.append(ParameterDescriptor(name="preset", description="Start again from this preset."))
        self._names = [descriptor.name for descriptor in descriptors]
        for descriptor, value in zip(descriptors, self._values(), strict=True):
            if node.has_parameter(descriptor.name):
                node.undeclare_parameter(descriptor.name)
            node.declare_parameter(descriptor.name, value, descriptor, ignore_override=True)
        node.add_on_set_parameters_callback(self._set)

    def restore(self, control: Control) -> None:
        """Give a node that has just started what the parameters have changed."""
        if self._changes:
            control.set(self._changes)

    def show(self, settings: Settings) -> None:
        """Make the parameters say what is in force."""
        self._settings, self._showing = settings, True
        stale = [
            Parameter(name, value=value)
            for name, value in zip(self._names, self._values(), strict=True)
            if self._node.get_parameter(name).value != value
        ]
        self._node.set_parameters(stale)
        self._showing = False

    def _values(self) -> list[Any]:
        mapping: Any = self._settings.to_mapping()
        return [reduce(getitem, name.split("."), mapping) for name in self._names]

    def _set(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = _own({parameter.name: parameter.value for parameter in parameters})
        if changes and not self._showing:
            try:
                control = self._control()
                self._settings = control.set(changes) if control else self._settings.changed(changes, folder=None)
            except (ValueError, OSError) as error:
                return SetParametersResult(successful=False, reason=str(error))
            self._changes = changes if "preset" in changes else self._changes | changes
        return SetParametersResult(successful=True)


def _own(values: dict[str, Any]) -> dict[str, Any]:
    """Those that are settings, and not ROS's own or another node's."""
    return {name: value for name, value in values.items() if name.partition(".")[0] in _SECTIONS}


def _descriptor(setting: Declaration) -> ParameterDescriptor:
    """Typed dynamically, so that `3` will do for `3.0`."""
    descriptor = ParameterDescriptor(name=setting.key, description=setting.help, dynamic_typing=True)
    descriptor.additional_constraints = ", ".join(map(str, setting.choices)) or setting.unit
    if setting.low is not None and setting.high is not None:
        if setting.kind == "int":
            descriptor.integer_range = [IntegerRange(from_value=int(setting.low), to_value=int(setting.high), step=1)]
        else:
            limits = FloatingPointRange(from_value=float(setting.low), to_value=float(setting.high))
            descriptor.floating_point_range = [limits]
    return descriptor

"""`vgsd fetch` and `vgsd export`."""

from pathlib import Path
from typing import Any

from vgsd_core.cli.options import Arguments, add_overwrite, add_settings, command, given_settings
from vgsd_core.errors import ModelError
from vgsd_core.files import atomic_path, protect
from vgsd_core.inference.catalogue import FOLDER_FILE
from vgsd_core.inference.settings import DetectorSettings

EXPORT_TOLERANCE = 1e-3


def register(commands: Any) -> None:
    parser = command(commands, "fetch", fetch, out="folder to copy to the robot and give as its model")
    add_settings(parser, names=("model", "encoder_folder"))
    add_overwrite(parser)
    parser = command(commands, "export", export, out="the .onnx file")
    add_settings(parser, names=("model", "encoder_folder", "window_length"))
    add_overwrite(parser)


def fetch(arguments: Arguments) -> None:
    """Store a whole model in a folder, for a robot with no network."""
    from vgsd_core.inference.model_file import load_network, save_network

    settings, path = DetectorSettings.checked(given_settings(arguments)), arguments.out / FOLDER_FILE
    protect([path], arguments.overwrite)
    save_network(load_network(settings.model, settings.encoder_path), path)
    print(f"wrote {path}; use it with model:={arguments.out.resolve()}")


def export(arguments: Arguments) -> None:
    """Write the streaming step as ONNX, checked against torch."""
    from vgsd_core.inference.export import export_step, largest_difference
    from vgsd_core.inference.model_file import load_for_inference

    settings = DetectorSettings.checked(given_settings(arguments))
    path: Path = arguments.out / "model.onnx" if arguments.out.is_dir() else arguments.out
    protect([path], arguments.overwrite)
    network = load_for_inference(settings)
    with atomic_path(path) as scratch:
        export_step(network, scratch, settings.window_length)
        difference = largest_difference(network, scratch, settings.window_length)
        if not difference < EXPORT_TOLERANCE:
            raise ModelError(f"the export differs from torch by {difference:.2g}, so it was not written")
    print(f"wrote {path}; its probabilities are within {difference:.1e} of torch's")

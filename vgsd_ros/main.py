"""Entry points. Nothing heavy is imported before the signal handlers are in place."""

import ctypes
import importlib
import os
import signal
import sys
import threading
import traceback
from typing import NoReturn

# A stop waits this long for a model that is still loading, and then does without it.
GRACE_SECONDS = 4.0
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def glass_node() -> NoReturn:
    _run("vgsd_ros.glass_node", "GlassNode")


def glassware_node() -> NoReturn:
    _run("vgsd_ros.glassware_node", "GlasswareNode")


def _run(module: str, name: str) -> NoReturn:
    """The node lives on a thread of its own, so a signal never lands inside rclpy or a model."""
    signalled: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signalled.append(received))
    _reuse_image_buffers()
    thread = threading.Thread(target=_serve, args=(module, name, signalled), daemon=True)
    thread.start()
    while thread.is_alive() and not signalled:
        thread.join(0.05)
    thread.join(GRACE_SECONDS)
    sys.stdout.flush()
    sys.stderr.flush()
    # Tearing down the interpreter under a thread that is still in native code can crash.
    os._exit(0 if signalled else 1)


def _reuse_image_buffers() -> None:
    """glibc returns each freed image to the system, and faulting its pages in again is slow."""
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(M_MMAP_THRESHOLD, 32 << 20)
    mallopt(M_TRIM_THRESHOLD, 128 << 20)


def _serve(module: str, name: str, signalled: list[int]) -> None:
    from vgsd_core.errors import VgsdError

    try:
        import rclpy
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.signals import SignalHandlerOptions

        node_class = getattr(importlib.import_module(module), name)
    except ImportError as error:
        print(
            f"error: {error}; source your ROS 2 installation, or use the .venv of `make demo`",
            file=sys.stderr,
        )
        return
    node = None
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = node_class()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        if node.settings.autostart and not signalled and not node.start():
            return
        while not signalled:
            executor.spin_once(timeout_sec=0.1)
    except (VgsdError, RuntimeError) as error:  # rclpy raises RuntimeError for bad arguments.
        print(f"error: {' '.join(str(error).split())}", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    finally:
        if node is not None:
            node.close()
        rclpy.try_shutdown()

"""Checking a request to steer, and finding the cameras that it is for."""

from typing import Any

from salnode.apps.node.mailbox import MAX_CAMERAS, Mailbox
from salnode.apps.node.pool import CameraAssignment, WorkerPool
from salnode.vision.pipeline import Pipeline
from salnode.wire.messages.examples import unpack_example
from salnode.wire.messages.topics import topic
from salnode.wire.transport.control import Request


def steer(request: Request, pool: WorkerPool, mailbox: Mailbox[CameraAssignment]) -> dict[str, Any]:
    """Carry out a `hold`, `dismiss`, `look_for` or `release`, and give the reply's keys."""
    live = mailbox.states()
    if request.op == "release":
        _release(request, pool, mailbox)
        return {}
    other = {"hold": "box", "look_for": "image"}.get(request.op)
    given = {name: value for name in ("id", "box", "image") if (value := getattr(request, name)) is not None}
    if len(given) != 1 or not given.keys() <= {"id", other}:
        raise ValueError(f"{request.op} needs a track's `id`" + (f" or else its `{other}`" if other else ""))
    if request.image is not None:
        _look_for_example(request.image, request.camera, pool)
        return {"waiting": not live if request.camera is None else request.camera not in live}
    name = _one_camera(request, live)
    held = pool.steer(live[name], request.op, given)
    if request.op == "look_for":
        pool.examples = pool.examples | {name: None}
    return {"id": held} if request.op == "hold" else {}


def _one_camera(request: Request, live: dict[str, CameraAssignment]) -> str:
    names = ", ".join(map(repr, live)) or "none"
    if request.camera is None and len(live) != 1:
        raise ValueError(f"{request.op} needs a camera's name; the node has {names}")
    if request.camera is not None and request.camera not in live:
        raise ValueError(f"no live camera is called {request.camera!r}; the node has {names}")
    return next(iter(live)) if request.camera is None else request.camera


def _look_for_example(data: bytes, camera: str | None, pool: WorkerPool) -> None:
    example = unpack_example(data)
    topic("frame", camera or "")  # refuses a name that no camera can have
    Pipeline(pool.settings, camera or "").look_for(image=example)  # refuses what the camera's own would
    if camera is not None and sum(one is not None for one in pool.examples.values()) >= MAX_CAMERAS:
        raise ValueError(f"{MAX_CAMERAS} cameras already have an example to look for; release some")
    pool.examples = {None: example} if camera is None else pool.examples | {camera: example}


def _release(request: Request, pool: WorkerPool, mailbox: Mailbox[CameraAssignment]) -> None:
    """Also for a camera that is lost, or has yet to come."""
    live, steered = mailbox.states(), pool.steered()
    if isinstance(request.what, int) or request.camera not in (None, *steered, *pool.examples):
        names = [_one_camera(request, live)]
    else:
        names = [*live.keys() | steered] if request.camera is None else [request.camera]
    if request.what in (None, "look_for"):
        pool.examples = {} if request.camera is None else pool.examples | {request.camera: None}
    for name in names:
        pool.steer(mailbox.state(name) or CameraAssignment(name), "release", {"what": request.what})

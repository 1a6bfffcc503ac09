"""Works out which folders of which claims a backup saves, from the pod as patched."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from ..core.manifests import Manifest
from ..core.problems import raise_if_any, suggest
from ..pod import Pod

LEFT_OUT = "agent-stack/not-backed-up"
"""The pod annotation that lists, with commas between them, the volumes that backups leave out."""

_LEAVE_OUT = f"or list the volume in the pod's annotation {LEFT_OUT}"
_READ_ONLY_SOURCES = {"configMap", "secret", "projected", "downwardAPI", "image"}


class Folder(NamedTuple):
    """A folder of a claim. The path is `.` for the whole claim."""

    claim: str
    path: PurePosixPath

    def holds(self, other: "Folder") -> bool:
        """Returns whether the other folder is this one or lies inside it."""
        return self.claim == other.claim and other.path.is_relative_to(self.path)


class SavedFolders:
    """The folders on claims that the pod's containers can write, by their names in a restore point.

    If a patch mounts another claim in a Volume's place, the folder keeps that Volume's name, so
    that older restore points still fit. `state` lists the paths in the server's container without
    which a backup is of no use.
    """

    def __init__(self, pod: Pod, state: Sequence[str] = ()) -> None:
        self._own, self._pod = pod.volumes, pod.patched
        self._volumes = {each["name"]: each for each in self._pod.spec.get("volumes", ())}
        listed = self._pod.template.get("metadata", {}).get("annotations", {}).get(LEFT_OUT, "")
        self._left_out = {name.strip() for name in listed.split(",")} - {""}
        self._causes = [
            f"{LEFT_OUT} lists {name}, which is not a volume; "
            + suggest(name, self._volumes, listing="the pod has")
            for name in sorted(self._left_out - self._volumes.keys())
        ]

        self._places = {name: self._place_of(name) for name in self._own}
        found = {name: folder for name, folder in self._places.items() if folder}
        for name, folder in self._mounted():
            if folder not in found.values():
                found[_unused(name, found)] = folder
        self.by_name = _outermost(found)
        for path in state:
            self._require_claim(PurePosixPath(path))
        raise_if_any(map(self._pod.problem, dict.fromkeys(self._causes)))

    @property
    def need_one_node(self) -> bool:
        """Whether a saved claim may be ReadWriteOnce. One that the stack does not declare may
        be."""
        shared = {volume.claim_name for volume in self._own.values() if not volume.exclusive}
        return any(folder.claim not in shared for folder in self.by_name.values())

    def locate(self, file: str) -> str:
        """Returns where a file, given as `volume/path` in the unpatched pod, is in a restore
        point."""
        volume, _, path = file.partition("/")
        container, root = self._mount_point(volume)
        if mount := _covering(container, root / path):
            place = self._folder(mount, root / path)
        else:
            moved = self._places.get(volume)
            place = moved and Folder(moved.claim, moved.path / path)
        return self._saved_as(place) or file

    def locate_path(self, path: str) -> str | None:
        """Returns where a path in the server's container is in a restore point, if it is saved."""
        mount = _covering(self._pod.server, PurePosixPath(path))
        return self._saved_as(self._folder(mount, PurePosixPath(path))) if mount else None

    def _saved_as(self, place: Folder | None) -> str | None:
        for name, folder in self.by_name.items():
            if place and folder.holds(place):
                return f"{name}/{place.path.relative_to(folder.path)}"
        return None

    def _mount_point(self, volume: str) -> tuple[Manifest, PurePosixPath]:
        """Returns the container, as patched, that mounted the volume before the patches, and where.

        The container is empty if there is none, or if a patch has removed it.
        """
        now = {each["name"]: each for each in self._pod.containers}
        now[self._pod.unpatched.server["name"]] = self._pod.server
        for container in self._pod.unpatched.containers:
            for mount in container.get("volumeMounts", ()):
                if mount["name"] == volume and container["name"] in now:
                    return now[container["name"]], PurePosixPath(mount["mountPath"])
        return {}, PurePosixPath()

    def _place_of(self, volume: str) -> Folder | None:
        """Returns the folder that the patched pod mounts where this Volume was mounted."""
        container, path = self._mount_point(volume)
        mount = _covering(container, path)
        # The patch may have moved the mount, or removed it together with its container.
        if not mount and (mount := next((m for m in self._mounts() if m["name"] == volume), None)):
            path = PurePosixPath(mount["mountPath"])
        if not mount or mount["name"] in self._left_out:
            return None
        if not (folder := self._folder(mount, path)) and not mount.get("subPathExpr"):
            self._causes.append(_not_a_claim(path, mount))
        return folder

    def _require_claim(self, path: PurePosixPath) -> None:
        mount = _covering(self._pod.server, path)
        if not mount or mount["name"] in self._left_out or self._claim(mount["name"]):
            return
        # What the server cannot write, such as a key from a Secret, is kept elsewhere.
        if not (mount.get("readOnly") or self._volumes[mount["name"]].keys() & _READ_ONLY_SOURCES):
            self._causes.append(_not_a_claim(PurePosixPath(mount["mountPath"]), mount))

    def _mounts(self) -> Iterator[Manifest]:
        for container in self._pod.containers:
            yield from container.get("volumeMounts", ())

    def _mounted(self) -> Iterator[tuple[str, Folder]]:
        """Yields every folder that a container can write, with the name of its volume."""
        for mount in self._mounts():
            claim = self._claim(mount["name"])
            is_read_only = mount.get("readOnly") or claim.get("readOnly")
            if not claim or is_read_only or mount["name"] in self._left_out:
                continue
            if folder := self._folder(mount, PurePosixPath(mount["mountPath"])):
                yield mount["name"], folder
            else:
                self._causes.append(
                    f"a backup cannot tell which folder of the volume {mount['name']} its "
                    f"subPathExpr names: use subPath, {_LEAVE_OUT}"
                )
        for container in self._pod.containers:
            for device in container.get("volumeDevices", ()):
                if device["name"] not in self._left_out:
                    self._causes.append(
                        f"a backup cannot save the block device {device['name']}: mount it as a "
                        f"file system, {_LEAVE_OUT}"
                    )

    def _claim(self, volume: str) -> Manifest:
        source: Manifest = self._volumes.get(volume, {}).get("persistentVolumeClaim", {})
        return source

    def _folder(self, mount: Manifest, path: PurePosixPath) -> Folder | None:
        """Returns the claim's folder that holds a path, given the mount that covers the path."""
        if not (claim := self._claim(mount["name"])) or mount.get("subPathExpr"):
            return None
        inside = path.relative_to(mount["mountPath"])
        return Folder(claim["claimName"], mount.get("subPath", "") / inside)


def _not_a_claim(path: PurePosixPath, mount: Manifest) -> str:
    return (
        f"{path} is now on the volume {mount['name']}, which is not a claim, so no backup can save "
        f"it: mount a claim there, {_LEAVE_OUT}"
    )


def _covering(container: Manifest, path: PurePosixPath) -> Manifest | None:
    """Returns the container's innermost mount that holds the path."""
    mounts = [
        it for it in container.get("volumeMounts", ()) if path.is_relative_to(it["mountPath"])
    ]
    return max(mounts, key=lambda it: len(PurePosixPath(it["mountPath"]).parts), default=None)


def _unused(name: str, taken: dict[str, Folder]) -> str:
    """Returns the name, with a number added if it is taken."""
    candidates = (name, *(f"{name}-{number}" for number in range(2, len(taken) + 2)))
    return next(each for each in candidates if each not in taken)


def _outermost(folders: dict[str, Folder]) -> dict[str, Folder]:
    """Returns the folders that no other one holds, since a restore must write each file only
    once."""
    kept: dict[str, Folder] = {}
    for name, folder in folders.items():
        is_inside = any(other != folder and other.holds(folder) for other in folders.values())
        if not is_inside and folder not in kept.values():
            kept[name] = folder
    return kept

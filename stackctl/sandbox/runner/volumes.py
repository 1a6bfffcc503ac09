"""A pod's volumes, as folders on this machine."""

import ctypes
import os
import shutil
import stat
import threading
from pathlib import Path, PurePosixPath

from .node import SOURCE_KINDS, Node, Object, read_source

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
_MOVING = threading.Lock()


class Volumes:
    """One pod's volumes. A claim keeps its files, and any other volume is created afresh."""

    def __init__(self, node: Node, pod: Object, root: Path) -> None:
        """Empties `root`, creates the folders, and writes the files of Secrets and ConfigMaps."""
        self._root, spec = root, pod["spec"]
        # Looked up once, since a claim may be gone by the time that its pod is tidied up.
        self._claims = {
            volume["name"]: node.claim_folder(claim["claimName"], pod)
            for volume in spec.get("volumes", [])
            if (claim := volume.get("persistentVolumeClaim"))
        }
        # A container reaches what is mounted below its working folder by relative paths, which
        # cannot be rewritten. So those volumes must lie below the local working folder too.
        self._fixed = {
            mount["name"]: self.working_folder(container) / path.relative_to(folder)
            for container in (*spec.get("initContainers", []), *spec["containers"])
            for mount in container.get("volumeMounts", [])
            if (folder := container.get("workingDir"))
            and (path := PurePosixPath(mount["mountPath"])).is_relative_to(folder)
        }
        self.remove()
        for volume in spec.get("volumes", []):
            place = self._folder(volume["name"])
            place.mkdir(parents=True, exist_ok=True)
            for relative, content, mode in volume_files(node, pod, volume):
                file = place / relative
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
                file.chmod(mode)

    def working_folder(self, container: Object) -> Path:
        return self._root / "files" / str(container.get("workingDir", "")).lstrip("/")

    def mounts(self, container: Object) -> dict[str, Path]:
        """Returns the local path for each of the container's mount paths."""
        return {
            mount["mountPath"].rstrip("/"): self._folder(mount["name"]) / mount.get("subPath", "")
            for mount in container.get("volumeMounts", [])
        }

    def attach(self, container: Object) -> None:
        """Prepares the working directory and the mounts of a container that is about to start."""
        self.working_folder(container).mkdir(parents=True, exist_ok=True)
        # restic follows no link, so it gets the claim itself, and other pods get a link to it.
        for name, place in self._fixed.items():
            if claim := self._claims.get(name):
                _move(claim, place)
        for path in self.mounts(container).values():
            if not path.exists():
                path.mkdir(parents=True)

    def return_claims(self) -> None:
        """Moves each claim that `attach` moved back to its usual folder."""
        for name, place in self._fixed.items():
            if (
                (claim := self._claims.get(name))
                and claim.is_symlink()
                and claim.readlink() == place
            ):
                _move(claim, None)

    def remove(self) -> None:
        self.return_claims()
        delete_folder(self._root)

    def _folder(self, name: str) -> Path:
        return self._claims.get(name) or self._fixed.get(name) or self._root / "volumes" / name


def volume_files(node: Node, pod: Object, volume: Object) -> list[tuple[str, bytes, int]]:
    """Returns the path, content and mode of each file that a Secret or ConfigMap gives a volume."""
    files = []
    for source in (volume, *volume.get("projected", {}).get("sources", [])):
        for field, kind in SOURCE_KINDS.items():
            if reference := source.get(field):
                items, mode = reference.get("items", []), reference.get("defaultMode", 0o644)
                data = read_source(node, pod, kind, reference, [item["key"] for item in items])
                files += [
                    (item["path"], data[item["key"]], int(item.get("mode", mode)))
                    for item in items or [{"key": key, "path": key} for key in data]
                    if item["key"] in data
                ]
    return files


def _move(claim: Path, place: Path | None) -> None:
    """Moves a claim's folder to `place` and leaves a link behind. With None, moves it back."""
    with _MOVING:
        if claim.is_symlink() and (earlier := claim.readlink()) != place:
            _exchange(claim, earlier)
            earlier.unlink()
        if place and not claim.is_symlink():
            place.parent.mkdir(parents=True, exist_ok=True)
            place.symlink_to(place)
            _exchange(claim, place)


def _exchange(first: Path, second: Path) -> None:
    """Swaps two paths atomically. A running server would recreate one that was briefly absent."""
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(first))


def delete_folder(folder: Path) -> None:
    """Deletes a folder if it exists, including the read-only folders that Go leaves in a cache."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.is_dir() and not folder.is_symlink():
        for path in folder.rglob("*"):
            if path.is_dir() and not path.is_symlink():
                path.chmod(stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)

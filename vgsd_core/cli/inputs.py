"""Going through a user's photos, without stopping at one that cannot be read."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from vgsd_core.arrays import Array
from vgsd_core.concurrency import read_ahead
from vgsd_core.errors import InputError
from vgsd_core.photos import list_photos, read_photo


class Photos:
    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        self.paths = list_photos(path) if path.is_dir() else [path]
        if not self.paths:
            raise InputError(f"{path} holds no photos")
        stems = Counter(photo.stem for photo in self.paths)
        self.names = {photo: photo.stem if stems[photo.stem] == 1 else photo.name for photo in self.paths}
        """What each photo's results are called; a.jpg and a.png keep their suffixes."""
        self.unreadable = 0

    def __iter__(self) -> Iterator[tuple[Path, Array]]:
        return iter(tqdm(read_ahead(self._read()), total=len(self.paths), unit="photo", disable=None))

    def _read(self) -> Iterator[tuple[Path, Array]]:
        for path in self.paths:
            try:
                yield path, read_photo(path)
            except InputError as error:
                self.unreadable += 1
                tqdm.write(f"error: {error}", file=sys.stderr)

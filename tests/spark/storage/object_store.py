"""A file system in memory in which nothing is atomic, and any operation may be a process's last."""

import random
from dataclasses import dataclass, field

from wed_spark.storage.location import Entry, Location


class Killed(BaseException):
    pass


@dataclass
class Store:
    files: dict = field(default_factory=dict)
    seed: int = 0
    steps_left: float = float("inf")

    def step(self, uri):
        """Once dead, a process changes nothing: its `finally` blocks do not run."""
        if "/lease-" not in uri:  # so that no rerun waits for a lapse
            self.steps_left -= 1
            if self.steps_left < 0:
                raise Killed

    def under(self, uri):
        names = sorted(name for name in self.files if (name + "/").startswith(uri + "/"))
        random.Random(self.seed).shuffle(names)
        return names

    def at(self, path):
        return InMemory(None, self, f"memory://bucket/{path}", None)


class InMemory(Location):
    """Only the calls into Hadoop are replaced. A folder exists while it holds a file."""

    _written_on_close = False

    def exists(self):
        return bool(self._fs.under(self.uri))

    def entry(self):
        return Entry(self, self.uri not in self._fs.files, len(self._fs.files.get(self.uri, "")), 0)

    def children(self):
        inside = (name[len(self.uri) + 1 :] for name in self._fs.under(self.uri))
        return [(self / name).entry() for name in sorted({n.split("/")[0] for n in inside if n})]

    def read(self):
        return self._fs.files[self.uri]

    def write(self, content):
        content = content.encode() if isinstance(content, str) else content
        for end in (len(content) // 2, len(content)):
            self._fs.step(self.uri)
            self._fs.files[self.uri] = content[:end]

    def make_folder(self):
        pass

    def delete(self):
        for name in self._fs.under(self.uri):
            self._fs.step(name)
            del self._fs.files[name]

    def delete_if_empty(self):
        pass

    def _rename(self, target):
        assert self.exists() and not target.exists()
        names = self._fs.under(self.uri)
        batch = 1 + self._fs.seed % 3  # S3A copies several files, and then deletes them
        for start in range(0, len(names), batch):
            for name in names[start : start + batch]:
                self._at(target.uri + name[len(self.uri) :]).write(self._fs.files[name])
            for name in names[start : start + batch]:
                self._at(name).delete()

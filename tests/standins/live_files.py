"""A folder of files that keep changing, as those of sysfs do."""

import os
import tempfile
import threading
from pathlib import Path


class LiveFiles:
    def __init__(self, root):
        self.root, self.live = Path(root), {}
        # In memory where it can be, as sysfs is: a rename on a busy disk can stall for seconds.
        memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
        self.store = tempfile.TemporaryDirectory(dir=memory)
        self.root.symlink_to(self.store.name)
        self.lock, self.stopping = threading.Lock(), threading.Event()
        self.thread = threading.Thread(target=self.keep_writing)
        self.thread.start()

    def put(self, folder, **files):
        """A file's content is a value, or a function that is asked again and again."""
        with self.lock:
            for name, content in files.items():
                path = self.root / folder / name
                path.parent.mkdir(parents=True, exist_ok=True)
                self.live.pop(path, None)
                if callable(content):
                    self.live[path] = content
                self.write(path, content() if callable(content) else content)

    def link(self, name, target):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).symlink_to(self.root / target)

    def write(self, path, content):
        draft = self.root / "draft"
        draft.write_text(f"{content}\n")
        draft.replace(path)  # a reader never sees half of it

    def keep_writing(self):
        while not self.stopping.wait(0.02):
            with self.lock:
                for path, content in self.live.items():
                    self.write(path, content())

    def stop(self):
        self.stopping.set()
        self.thread.join()
        self.store.cleanup()

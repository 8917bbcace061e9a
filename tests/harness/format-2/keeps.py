import numpy as np

from zerog_bench import MethodSpec, hookimpl


class Keeps:
    def __init__(self, settings, context):
        pass

    def fit(self, sources):
        self.favourite = 2

    def predict(self, target):
        return np.eye(target.num_classes)[[self.favourite] * target.num_nodes]

    def save(self, folder):
        (folder / "favourite.txt").write_text(str(self.favourite))

    def load(self, folder):
        self.favourite = int((folder / "favourite.txt").read_text())


@hookimpl
def zerog_methods():
    return [MethodSpec("keeps", Keeps, uses_encoder=False)]

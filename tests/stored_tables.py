"""Facts with their answers, as a user reads them from a results folder."""

import atexit
import shutil
import tempfile

from made_tables import store

from warpmeter.analyses.views import Views
from warpmeter.sources.capture.run import store_capture
from warpmeter.store.results import Results
from warpmeter.workflows.oneshot import profile_views


class Tables(dict):
    """Any view by its name."""

    def __init__(self, views):
        self.views = views

    def __missing__(self, view):
        self[view] = self.views.table(view)
        return self[view]


def views_of(*runs):
    """Of one experiment. Each run is its tables of facts."""
    folder = tempfile.mkdtemp(prefix="warpmeter-test-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    results = Results(folder)
    return Views(results, store(results, *runs))


def add_captures(results, name, paths):
    """Kept captures, as one experiment."""
    keys = {f"{name}-{path.stem}": path for path in sorted(paths)}
    for key, path in keys.items():
        results.capture_path(key).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, results.capture_path(key))
        store_capture(results, key)
    return Views(results, results.add_experiment(name, list(keys)))


def answered(*runs):
    return Tables(views_of(*runs))


def profile_tables(program, options, root):
    experiment, views = profile_views(program, options, root)
    return experiment, Tables(views)

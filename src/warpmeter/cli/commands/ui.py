"""`warpmeter ui`."""

import signal
import sys
from contextlib import suppress
from typing import Annotated

import typer

from warpmeter.cli.options import DEFAULT_RESULTS, ResultsOption
from warpmeter.support.errors import WarpmeterError

# MLflow's own default.
DEFAULT_PORT = 5000


def ui(
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")
    ] = DEFAULT_PORT,
    results: ResultsOption = DEFAULT_RESULTS,
) -> None:
    """Serve MLflow's UI on localhost until Ctrl-C.

    It brings MLflow up to date first, and prints the address of the recent experiments.
    """
    from warpmeter.analyses.views import Views
    from warpmeter.outputs.mlflow import saved_view
    from warpmeter.outputs.mlflow.mirror import Synced, sync
    from warpmeter.outputs.mlflow.server import HOST, free_port, serve
    from warpmeter.outputs.mlflow.tracking import tracking_for
    from warpmeter.outputs.terminal.output import say
    from warpmeter.store.results import Results

    def announce(synced: Synced) -> None:
        if synced.runs_written:
            say(f"Logged {synced.experiment} {synced.name}")

    store = Results(results).require()
    tracking = tracking_for(store)
    if not tracking.is_server:
        port = free_port(port)
    synced = sync(store, store.experiments(), announce)

    def show(address: str) -> None:
        homes = [one.mlflow_experiment_id for one in synced]
        print(address + (saved_view.recent_page(homes) if homes else "/"), flush=True)
        if homes and len(Views(store, store.experiment(synced[-1].experiment)).table("cells")) > 1:
            say(
                f"The cells of {synced[-1].experiment}: {address}{saved_view.cells_page(homes[-1])}"
            )

    if tracking.is_server:
        say("MLFLOW_TRACKING_URI names a server, which has the UI:")
        show(tracking.address.rstrip("/"))
        return
    say("Starting MLflow. Stop it with Ctrl-C.")
    # A closed terminal must not leave the server running.
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda number, _: sys.exit(128 + number))
    with suppress(KeyboardInterrupt), serve(tracking, port) as server:
        show(f"http://{HOST}:{port}")
        raise WarpmeterError(f"MLflow's server stopped with status {server.wait()}")

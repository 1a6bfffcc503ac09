"""`stackctl doctor`: finds what is wrong with a deployed stack, and says how to fix it."""

import argparse
import importlib
import multiprocessing
import os
import sys
import threading
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor

from ..errors import BadInput
from ..project.arguments import add_stack_arguments
from ..project.checking import uncollected
from ..project.stack_files import find_stack
from ..project.state import read_state


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It only reads. Exit status: 1 if a check fails; warnings leave it at 0."
    add_stack_arguments(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text", help="default: text")


def run(args: argparse.Namespace) -> int:
    stack_file = find_stack(args.stack, args.config)
    # Most of the run is imports, which the collector would only slow down.
    with uncollected():
        from ..project.rendering import render

        # A child renders while this process imports the clients. It must fork before any thread.
        fork = multiprocessing.get_context("fork")
        with ProcessPoolExecutor(1, fork, initializer=_exit_with_parent) as child:
            rendering = child.submit(render, stack_file)
            with ThreadPoolExecutor(1) as meanwhile:
                state = meanwhile.submit(read_state, stack_file)
                from ..doctor import diagnose
                from ..doctor.report import FORMATS
                from ..live import LiveStack

                importlib.import_module("..live.kubeconfig", __package__)
        if isinstance(rendering.exception(), BrokenExecutor):
            raise BadInput(f"the program of the stack {stack_file.name} crashed or was killed")
        stack = LiveStack.of(rendering.result())
    findings = diagnose(stack.rendering, stack.cluster, state.result())
    sys.stdout.write(FORMATS[args.format](findings))
    return int(any(each.status == "failed" for each in findings))


def _exit_with_parent() -> None:
    """Makes the child end if the doctor is killed. It would otherwise wait for work forever."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

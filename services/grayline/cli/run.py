"""`grayline run SERVICE`."""

import argparse
from importlib import import_module
from pathlib import Path

from grayline.runtime.lifetime import run_service
from grayline.runtime.settings import load_settings

SERVICES = ("collector", "processor", "dedup", "remediation", "actuator", "chatops")
# It runs on each GPU host, and is no part of the stack.
AGENT = "agent"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    choices = (*SERVICES, AGENT)
    parser.add_argument("service", choices=choices, metavar="SERVICE", help=f"one of {', '.join(choices)}")
    parser.add_argument("--config", type=Path, metavar="FILE", help="the settings file (default: $GRAYLINE_CONFIG)")


def run(args: argparse.Namespace) -> int:
    settings = load_settings(args.config)
    package = "collector.agent" if args.service == AGENT else args.service
    run_service(args.service, import_module(f"grayline.{package}.service").serve, settings)
    return 0

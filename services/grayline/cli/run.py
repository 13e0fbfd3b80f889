"""`grayline run SERVICE`."""

import argparse
from importlib import import_module
from pathlib import Path

from grayline.runtime.lifetime import run_service
from grayline.runtime.settings import load_settings

SERVICES = ("collector", "processor", "dedup", "remediation", "actuator", "chatops")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("service", choices=SERVICES, metavar="SERVICE", help=f"one of {', '.join(SERVICES)}")
    parser.add_argument("--config", type=Path, metavar="FILE", help="the settings file (default: $GRAYLINE_CONFIG)")


def run(args: argparse.Namespace) -> int:
    settings = load_settings(args.config)
    run_service(args.service, import_module(f"grayline.{args.service}.service").serve, settings)
    return 0

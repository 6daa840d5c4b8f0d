"""The parser of the command line."""

import argparse
import sys
from typing import NoReturn


class Parser(argparse.ArgumentParser):
    """A command may choose the exit status for bad arguments."""

    usage_status = 2

    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        self.exit(self.usage_status, f"{self.prog}: error: {message}\n")

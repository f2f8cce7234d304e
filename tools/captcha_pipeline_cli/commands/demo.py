"""demo."""

import sys

import click


@click.command()
@click.option("--console", is_flag=True, help="Open the console on the simulators, with a workbook and some checks.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="The console's port. Default: any free one."
)
def demo(console: bool, port: int) -> None:
    """Run 20 jobs against a simulated solver and site. It needs no key, account or network.

    \b
    Example:
      captcha-pipeline demo --console
    """
    if console:
        from captcha_pipeline_cli.run.console_demo import run_console_demo

        run_console_demo(port)
    else:
        from captcha_pipeline_cli.run.demo import run_demo

        sys.exit(run_demo())

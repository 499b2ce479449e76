import json

import typer


def command() -> None:
    """Print the JSON Schema of study files, for editors."""
    from hwsim.study.schema import schema

    typer.echo(json.dumps(schema(), indent=2))

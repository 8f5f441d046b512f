"""From each released format of the database to the next. The caller's transaction holds it all."""

from sqlalchemy import Connection, column, delete, exists, insert, select, table, update
from sqlalchemy.schema import CreateColumn

from dedup_indexer import schema
from dedup_indexer.schema import decisions, records, settings, sources, steps


def upgrade(connection: Connection, format: int) -> None:
    for migrate in (_from_format_1,)[format - 1 :]:
        migrate(connection)
    version = update(settings).where(settings.c.key == "format")
    connection.execute(version.values(value=str(schema.FORMAT_VERSION)))


def _from_format_1(connection: Connection) -> None:
    """Records gain a scope, metadata and a count. Verdicts and choices become steps."""
    for added in (*records.c["scope", "metadata", "times"], sources.c.options):
        definition = CreateColumn(added).compile(connection)
        connection.exec_driver_sql(f"ALTER TABLE {added.table.name} ADD COLUMN {definition}")
    schema.metadata.create_all(connection)
    for index in records.indexes:
        index.create(connection, checkfirst=True)
    others = records.alias()
    has_ids = exists().where(others.c.source_id == sources.c.id, others.c.own_id.is_not(None))
    with_ids = records.c.source_id.in_(select(sources.c.id).where(has_ids))
    connection.execute(
        update(records).where(with_ids, records.c.own_id.is_(None)).values(own_id="")
    )

    given = decisions.c.a.type
    verdicts = table(
        "dedup_verdicts", *(column(n, given) for n in "ab"), column("same"), column("id")
    )
    chosen = table("dedup_chosen", column("text", given), column("text_id"), column("id"))
    made = [
        {"kind": "same" if row.same else "different", "a": row.a, "b": row.b, "text_id": None}
        for row in connection.execute(select(verdicts).order_by(verdicts.c.id))
    ]
    made += [
        {"kind": "keep", "a": row.text, "b": None, "text_id": row.text_id}
        for row in connection.execute(select(chosen).order_by(chosen.c.id))
    ]
    if made:
        connection.execute(insert(steps), [{"action": each["kind"]} for each in made])
        numbers = connection.scalars(select(steps.c.id).order_by(steps.c.id))
        rows = [{**each, "step": step} for each, step in zip(made, numbers, strict=True)]
        connection.execute(insert(decisions), rows)
    for old in (verdicts, chosen):
        connection.execute(delete(old))
        connection.exec_driver_sql(f"DROP TABLE {old.name}")

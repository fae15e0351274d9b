import { type Compilable, type CompiledQuery, type Expression, type QueryResult, sql } from "kysely";
import type { Db } from "./schema.js";

/** Stands for one of a query's values while it is compiled. */
class Slot {
  constructor(readonly name: string) {}
}

type Slots<Values> = { [Name in keyof Values]: Expression<Exclude<Values[Name], undefined>> };

/**
 * For the queries of every prompt and chunk, where building the SQL takes longer than running it. `build` is called once
 * for each database and set of names, so all that varies, the time included, must be among the values.
 */
export function prepared<Values extends object, Row = unknown>(
  build: (db: Db, values: Slots<Values>) => Compilable<Row>,
): (db: Db, values: Values) => Promise<QueryResult<Row>>;
export function prepared(
  build: (db: Db, values: Record<string, Expression<unknown>>) => Compilable,
): (db: Db, values: Record<string, unknown>) => Promise<QueryResult<unknown>> {
  const byDatabase = new WeakMap<object, Map<string, CompiledQuery>>();
  return (db, values) => {
    // A database and its transactions share one adapter.
    const { adapter } = db.getExecutor();
    const byNames = byDatabase.get(adapter) ?? new Map<string, CompiledQuery>();
    const names = Object.keys(values).filter((name) => values[name] !== undefined);
    const key = names.join();
    let query = byNames.get(key);
    if (!query) {
      query = build(db, Object.fromEntries(names.map((name) => [name, sql.val(new Slot(name))]))).compile();
      byDatabase.set(adapter, byNames.set(key, query));
    }
    const parameters = query.parameters.map((each) => (each instanceof Slot ? values[each.name] : each));
    return db.executeQuery({ ...query, parameters });
  };
}

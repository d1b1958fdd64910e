// The server's SQLite file.

import { join } from 'node:path'
import type Sqlite from 'libsql'
import { privateFolder } from '../../js-shims/fs/files.js'
import { errorMessage } from '../../js-shims/util/values.js'

export const SERVER_FOLDER: string = join('.loop', 'server')

/** `user_version` is how many of these have been applied. Never edit a released migration: add another. */
const MIGRATIONS = [
  `CREATE TABLE loops (
     id TEXT PRIMARY KEY, directory TEXT NOT NULL, name TEXT NOT NULL, definition TEXT NOT NULL,
     enabled INTEGER NOT NULL, runCount INTEGER NOT NULL, nextAt INTEGER, secretHash TEXT,
     createdAt INTEGER NOT NULL, updatedAt INTEGER NOT NULL, UNIQUE (directory, name)
   );
   CREATE INDEX loopsDue ON loops (nextAt);
   CREATE TABLE runs (
     id TEXT PRIMARY KEY, directory TEXT NOT NULL, loopId TEXT, trigger TEXT NOT NULL, createdAt INTEGER NOT NULL,
     status TEXT NOT NULL, duty TEXT, journalSize INTEGER NOT NULL, costUsd REAL NOT NULL, facts TEXT NOT NULL,
     vars TEXT, delivery TEXT
   );
   CREATE INDEX runsByTime ON runs (createdAt, id);
   CREATE INDEX runsByDirectory ON runs (directory, createdAt, id);
   CREATE INDEX runsByLoop ON runs (loopId, createdAt, id);
   CREATE INDEX runsOpen ON runs (loopId, status) WHERE status IN ('queued', 'running', 'suspended');
   CREATE INDEX runsInHand ON runs (createdAt) WHERE duty IS NOT NULL;
   CREATE UNIQUE INDEX runsByDelivery ON runs (loopId, delivery) WHERE delivery IS NOT NULL;
   CREATE TABLE tokens (
     id TEXT PRIMARY KEY, label TEXT NOT NULL, hash TEXT NOT NULL UNIQUE,
     createdAt INTEGER NOT NULL, lastUsedAt INTEGER, revokedAt INTEGER
   );`,
]

/** The driver aborts the process on any other type, and cuts text at a NUL, so free text is stored as JSON. */
type SqlValue = string | number | null

export class Database {
  readonly #sqlite: Sqlite.Database
  readonly #statements = new Map<string, Sqlite.Statement>()

  private constructor(sqlite: Sqlite.Database) {
    this.#sqlite = sqlite
  }

  /** Opens the current directory's database, and creates or migrates it as needed. */
  static async open(): Promise<Database> {
    const { default: Sqlite } = await import('libsql')
    const path = join(SERVER_FOLDER, 'server.db')
    try {
      privateFolder(SERVER_FOLDER)
      const database = new Database(new Sqlite(path))
      database.#sqlite.exec('PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL')
      database.transaction(() => database.#migrate())
      return database
    } catch (cause) {
      throw new Error(`cannot open ${path}: ${errorMessage(cause)}`, { cause })
    }
  }

  all<Row>(sql: string, ...values: SqlValue[]): Row[] {
    return this.#statement(sql).all(values) as Row[]
  }

  get<Row>(sql: string, ...values: SqlValue[]): Row | undefined {
    return this.all<Row>(sql, ...values)[0]
  }

  /** Gives how many rows it changed. */
  run(sql: string, ...values: SqlValue[]): number {
    return this.#statement(sql).run(values).changes
  }

  /** Inserts a row, or changes the one that has its id. */
  save<Row extends { [Column in keyof Row]: SqlValue }>(table: string, row: Row): void {
    const columns = Object.keys(row)
    const changes = columns.map((column) => `${column} = excluded.${column}`)
    const insert = `INSERT INTO ${table} (${columns}) VALUES (${columns.map(() => '?')})`
    this.run(`${insert} ON CONFLICT (id) DO UPDATE SET ${changes}`, ...Object.values<SqlValue>(row))
  }

  /** All of it is saved or none. A nested transaction joins the outer one. */
  transaction<T>(change: () => T): T {
    return this.#sqlite.inTransaction ? change() : this.#sqlite.transaction(change).immediate()
  }

  close(): void {
    this.#sqlite.close()
  }

  #statement(sql: string): Sqlite.Statement {
    const statement = this.#statements.get(sql) ?? this.#sqlite.prepare(sql)
    this.#statements.set(sql, statement)
    return statement
  }

  #migrate(): void {
    const version = this.get<{ user_version: number }>('PRAGMA user_version')?.user_version ?? 0
    if (version > MIGRATIONS.length) {
      throw new Error(
        `it has version ${version}, and this loop-sdk reads up to ${MIGRATIONS.length}. Upgrade loop-sdk.`,
      )
    }
    for (const sql of MIGRATIONS.slice(version)) this.#sqlite.exec(sql)
    if (version < MIGRATIONS.length) this.#sqlite.exec(`PRAGMA user_version = ${MIGRATIONS.length}`)
  }
}

export function isoTime(ms: number): string {
  return new Date(ms).toISOString()
}

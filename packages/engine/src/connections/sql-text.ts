import type { ColumnDefinition, DataType, Field, PlainKind } from '@varve/table-model';

/** Quotes a name, so that nothing in it is read as SQL. */
export function identifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** A string constant. A NUL would end the statement's text, so it is spelt as a call. */
export function literal(text: string): string {
  const quoted = `'${text.replaceAll("'", "''")}'`;
  return text.includes('\0') ? `(${quoted.replaceAll('\0', "' || chr(0) || '")})` : quoted;
}

const PLAIN_TYPES: Readonly<Record<PlainKind, string>> = {
  boolean: 'BOOLEAN',
  tinyint: 'TINYINT',
  smallint: 'SMALLINT',
  int: 'INTEGER',
  bigint: 'BIGINT',
  float: 'FLOAT',
  double: 'DOUBLE',
  string: 'VARCHAR',
  binary: 'BLOB',
  date: 'DATE',
  timestamp: 'TIMESTAMP',
  timestamptz: 'TIMESTAMPTZ',
  timestamp_ns: 'TIMESTAMP_NS',
  timestamptz_ns: 'TIMESTAMPTZ_NS',
  time: 'TIME',
  uuid: 'UUID',
  json: 'JSON',
};

/** Delta has no UUID, TIME or JSON, so data files hold their text, which every reader takes and which sorts as they do. */
const STORED_TYPES: typeof PLAIN_TYPES = { ...PLAIN_TYPES, time: 'VARCHAR', uuid: 'VARCHAR', json: 'VARCHAR' };

function spell<Member extends { type: DataType<Member> }>(
  type: DataType<Member>,
  plainTypes: typeof PLAIN_TYPES,
  nameOf: (member: Member) => string,
): string {
  const inner = (part: DataType<Member>): string => spell(part, plainTypes, nameOf);
  switch (type.kind) {
    case 'decimal':
      return `DECIMAL(${type.precision},${type.scale})`;
    case 'list':
      return `${inner(type.element)}[]`;
    case 'map':
      return `MAP(${inner(type.key)}, ${inner(type.value)})`;
    case 'struct':
      return `STRUCT(${type.fields.map((member) => `${identifier(nameOf(member))} ${inner(member.type)}`).join(', ')})`;
    default:
      return plainTypes[type.kind];
  }
}

/** The type in DuckDB's SQL, as queries see it. */
export function sqlType(type: DataType<ColumnDefinition>): string {
  return spell(type, PLAIN_TYPES, (member) => member.name);
}

/** The type in DuckDB's SQL, as data files hold it. */
export function physicalSqlType(type: DataType): string {
  return spell<Field>(type, STORED_TYPES, (member) => member.physicalName);
}

/** Whether DuckDB's name for a type is that of one of a table's integer types. */
export function isIntegerType(type: string): boolean {
  return /^(TINYINT|SMALLINT|INTEGER|BIGINT)$/.test(type);
}

import type { ComponentChildren, VNode } from "preact";

export interface Column<Row> {
  title: string;
  cell(row: Row): ComponentChildren;
  /** CSS classes: `figure` aligns the column right, and `extra` hides it on a phone. */
  class?: string;
}

interface TableProps<Row> {
  rows: Row[];
  columns: Column<Row>[];
  keyOf(row: Row): string;
  /** Marks the rows that need a person. */
  isUrgent?(row: Row): boolean;
}

export function Table<Row>({ rows, columns, keyOf, isUrgent }: TableProps<Row>): VNode {
  return (
    <div class="card">
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column.title} scope="col" class={column.class}>
                {column.title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)} class={isUrgent?.(row) ? "urgent" : undefined}>
              {columns.map((column) => (
                <td key={column.title} class={column.class}>
                  {column.cell(row) || <span class="nothing">–</span>}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

interface RowNameProps {
  name: string;
  href?: string;
  remark?: string | null;
  /** Shown beside the name. */
  children?: ComponentChildren;
}

/** A row's first cell: its name, which may be a link, with a remark below. */
export function RowName({ name, href, remark, children }: RowNameProps): VNode {
  return (
    <>
      {href ? (
        <a class="name" href={href} data-row>
          {name}
        </a>
      ) : (
        <span class="name">{name}</span>
      )}
      {children}
      {remark && <small>{remark}</small>}
    </>
  );
}

export const FLEET_COLUMN: Column<{ fleet: string }> = { title: "Fleet", class: "extra", cell: ({ fleet }) => fleet };

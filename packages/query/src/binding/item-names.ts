import type { Connection } from '@varve/engine';
import { isSelect, type Outline } from '../syntax/outline.js';
import { parametersIn } from '../syntax/parameters.js';
import { deparseExpressions } from '../syntax/parse.js';
import { descendants, expressionsIn, type Expression } from '../syntax/tree.js';

/** Whether a select item holds a star, such as `COLUMNS(*) + 1`, and so has no one name that an alias could keep. */
export function isNamedByStar(item: Expression): boolean {
  const nested = expressionsIn(descendants(item).filter((part) => 'cte_map' in part));
  const hasStar = expressionsIn(item).some((part) => part.class === 'STAR' && !nested.includes(part));
  return hasStar && item.alias === '' && item.class !== 'STAR';
}

/** Gives each item that has a parameter its own text as an alias, so that renumbering the parameter does not rename it. */
export async function nameParameterItems(connection: Connection, { queries }: Outline): Promise<void> {
  const items = queries
    .filter(isSelect)
    .flatMap((select) => select.select_list)
    .filter(
      (item) => item.alias === '' && item.class !== 'STAR' && parametersIn(item).length > 0 && !isNamedByStar(item),
    );
  const texts = await deparseExpressions(connection, items);
  items.forEach((item, at) => (item.alias = texts[at]!.slice(1, -1)));
}

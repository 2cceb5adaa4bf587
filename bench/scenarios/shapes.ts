import { type BenchOptions, type BenchResult, progress } from '../scenario.js';
import { SHAPES } from '../shapes.js';
import { mysqlKafka } from './mysql-kafka.js';

/** `mysql-kafka` on each of the other shapes. `--rows` scales them all, and `ratio` is the lowest. */
export async function shapes(options: BenchOptions): Promise<BenchResult> {
  const { orders, ...others } = SHAPES;
  const results: Record<string, BenchResult> = {};
  for (const [name, shape] of Object.entries(others)) {
    progress(`shape: ${name}`);
    const rows = Math.ceil((shape.rows * options.rows) / orders.rows);
    results[name] = await mysqlKafka({ ...options, shape, rows });
  }
  const all = Object.values(results);
  return {
    ratio: options.only ? null : Math.min(...all.map(({ ratio }) => ratio ?? 0)),
    shapes: results,
    versions: all[0].versions,
  };
}

import { Command, InvalidArgumentError, Option } from 'commander';
import { SCENARIOS, SHAPED_SCENARIOS } from './registry.js';
import type { BenchOptions } from './scenario.js';
import { SHAPES, type ShapeName } from './shapes.js';

type Flags = Omit<BenchOptions, 'shape' | 'rows'> & { json?: boolean; shape: ShapeName; rows?: number };

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(text);
}

function addSetting(text: string, settings: Record<string, string>): Record<string, string> {
  const [, name, value] = /^([^=]+)=(.*)$/.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError('Write it as NAME=VALUE.');
  return { ...settings, [name]: value };
}

const program = new Command('bench')
  .argument('<scenario>', Object.keys(SCENARIOS).join(', '))
  .option('--json', 'end with the result as one line of JSON')
  .option('--rows <count>', "changes in the backlog (default: the shape's usual size)", count)
  .addOption(new Option('--shape <name>', 'of the backlog').choices(Object.keys(SHAPES)).default('orders'))
  .addOption(new Option('--only <side>', 'measure one side alone').choices(['trailgate', 'debezium']))
  .option('--runs <count>', 'drains of the same backlog by each side; the median counts', count, 1)
  .option('--pause', 'wait for a line on standard input before each drain, to rebuild or attach a profiler')
  .option('--gzip', 'compress on both sides')
  .option('--formats <names...>', 'in the formats scenario, measure only these beside op JSON')
  .option('--debezium <name=value>', 'override a connector setting', addSetting, {})
  .action(async (name: string, flags: Flags) => {
    if (!Object.hasOwn(SCENARIOS, name)) {
      throw new Error(`Unknown scenario "${name}". Use ${Object.keys(SCENARIOS).join(', ')}.`);
    }
    if (flags.shape !== 'orders' && !Object.hasOwn(SHAPED_SCENARIOS, name))
      throw new Error(`--shape goes with ${Object.keys(SHAPED_SCENARIOS).join(', ')}.`);
    const shape = SHAPES[flags.shape];
    const options = { ...flags, shape, rows: flags.rows ?? shape.rows };
    const result = { scenario: name, ...(await SCENARIOS[name](options)) };
    if (options.json) console.log(JSON.stringify(result));
    else console.dir(result, { depth: null });
  });

await program.parseAsync().catch((error: Error) => program.error(error.message));

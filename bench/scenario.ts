import type { Shape } from './shapes.js';

export interface BenchOptions {
  shape: Shape;
  rows: number;
  runs: number;
  only?: 'trailgate' | 'debezium';
  pause?: boolean;
  gzip?: boolean;
  formats?: string[];
  /** Connector settings that override ours. */
  debezium: Record<string, string>;
}

export interface BenchResult {
  /** Above 1 when Trailgate is better; null when one side was left out. */
  ratio: number | null;
  versions: Record<string, string>;
  [figure: string]: unknown;
}

export type Scenario = (options: BenchOptions) => Promise<BenchResult>;

/** Standard output is kept for the result. */
export function progress(message: string): void {
  console.error(`[${(performance.now() / 1000).toFixed(0).padStart(4)} s] ${message}`);
}

export function rounded(value: number): number {
  return Math.round(value * 100) / 100;
}

import { type ExecFileOptions, execFile } from 'node:child_process';
import { join } from 'node:path';

const HOW_TO_GET: Record<string, string> = {
  micromamba: "Install it with your package manager, or as mamba's installation guide describes.",
  mvn: 'Install Apache Maven (on Debian and Ubuntu: apt-get install maven).',
  java: 'Install a JDK, 17 or later (on Debian and Ubuntu: apt-get install default-jdk-headless).',
  'apt-get': 'It comes with Debian and Ubuntu: run the server tests on one of them, or in a container.',
};

export const java = process.env.JAVA_HOME ? join(process.env.JAVA_HOME, 'bin/java') : 'java';
/** JVM flags that favour a quick start over speed. */
export const QUICK_START = ['-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1'];

export interface RunOptions extends Omit<ExecFileOptions, 'encoding'> {
  input?: string | Buffer;
}

/** Runs a program to its end and gives its standard output. A failure carries the end of what it printed. */
export function run(program: string, args: readonly string[], options: RunOptions = {}): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const settings = { maxBuffer: Number.POSITIVE_INFINITY, ...options, encoding: 'buffer' as const };
    const child = execFile(program, args, settings, (error, stdout, stderr) => {
      if (!error) resolve(stdout);
      else if (error.code === 'ENOENT') reject(new Error(missingProgram(program)));
      else {
        const output = `${stdout.subarray(-2000)}${stderr.subarray(-4000)}`;
        reject(new Error(`${program} ${args.join(' ')} failed (${error.signal ?? error.code}):\n${output}`));
      }
    });
    // A program that ends without reading its input is judged by its exit status.
    child.stdin?.on('error', () => {}).end(options.input);
  });
}

function missingProgram(program: string): string {
  return `${program} is needed, but was not found. ${HOW_TO_GET[program] ?? ''}`.trim();
}

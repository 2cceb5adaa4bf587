import { type ChangeBatch, TRUNCATE } from '../change/batch.js';
import { ChangeCursor } from '../change/change-cursor.js';
import { type ChangeId, compareIds } from '../change/position.js';
import { perTable, type Table } from '../change/table.js';
import type { Mapper } from '../mapping/mapper.js';
import { TrailReader } from '../trail/trail-reader.js';
import { replicatMapper } from '../workers/excused-changes.js';
import { type Context, type Subject, Unsettled } from './context.js';
import { shapeOf } from './pairing.js';
import { isLoading, type Mark } from './pipeline.js';
import type { Row } from './row-form.js';
import { type Standing, type Step, stepsOf } from './steps.js';

const LOOK_MS = 1000;

export interface Course {
  /** The walk goes at least this far. */
  readonly through: ChangeId;
  /** And past this. */
  readonly mark?: Mark;
  /** Nothing for a change that is of no interest. `isPastMark`: the source made it after the mark. */
  standingOf(id: ChangeId, isPastMark: boolean): Standing | undefined;
  visit(row: Row, step: Step): void;
}

/** Gives the steps that the replicat's trail holds for one target table, from `after` on. */
export async function walkTrail(
  context: Context,
  subject: Subject,
  after: ChangeId,
  course: Course,
): Promise<void> {
  const { job, pipeline, target } = context;
  const { through, mark = () => true } = course;
  if (!course.mark && compareIds(after, through) >= 0) return;
  const identity = target.identify(subject.form.table);
  const isOurs = perTable((table) => target.identify(table) === identity);
  const mapper: Mapper = replicatMapper(job.home, job.replicat, (await target.position()).generation);
  // Where the trail is idle, the checkpoint alone says that it has come past the mark.
  const { checkpoint } = await pipeline.ask('look');
  if (course.mark && checkpoint && isLoading(checkpoint.sourcePosition))
    throw new Unsettled('a load is under way');
  if (checkpoint && mark(checkpoint) && [checkpoint.last, through].every((id) => compareIds(id, after) <= 0))
    return;
  const reader = await TrailReader.open(job.replicat.inputTrail, after, new AbortController().signal);
  try {
    let [position, movedAtMs] = ['', performance.now()];
    for (let [last, isPastMark] = [after, false]; !isPastMark || compareIds(last, through) < 0; ) {
      const batch = await reader.next(LOOK_MS);
      if (batch) {
        visitBatch(mapper.map(batch), subject, isOurs, course, isPastMark);
        if (course.mark && isLoading(batch.sourcePosition) && compareIds(batch.last, through) > 0)
          throw new Unsettled('a load is under way');
        isPastMark ||= mark(batch);
        last = batch.last;
        if (batch.records.length > 0 || batch.sourcePosition !== position)
          [position, movedAtMs] = [batch.sourcePosition, performance.now()];
      }
      if (performance.now() - movedAtMs < LOOK_MS) continue;
      const state = await pipeline.ask('look');
      if ((state.stoppedGroup && !batch) || performance.now() - movedAtMs > job.timeoutMs)
        throw pipeline.behind(state);
    }
  } finally {
    await reader.close();
  }
}

function visitBatch(
  batch: ChangeBatch,
  { form }: Subject,
  isOurs: (table: Table) => boolean,
  course: Course,
  isPastMark: boolean,
): void {
  const ours = batch.tables.map(isOurs);
  if (!ours.includes(true)) return;
  if (batch.load) throw new Unsettled('a load of it is not yet applied');
  for (const change = new ChangeCursor(batch); change.next(); ) {
    if (!ours[change.tableIndex]) continue;
    const { transaction, row } = change;
    const standing = course.standingOf({ epoch: batch.last.epoch, transaction, row }, isPastMark);
    if (!standing) continue;
    if (change.operation === TRUNCATE) throw new Unsettled('a truncate of it is in flight');
    if (shapeOf(change.table) !== shapeOf(form.table))
      throw new Unsettled('the trail gives it other columns than the source and the known statements do');
    const steps = stepsOf(change, form, standing);
    if (!steps) throw new Unsettled('its changes do not say which row they are about');
    for (const [keyed, step] of steps) course.visit(keyed, step);
  }
}

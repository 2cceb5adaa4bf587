// Asks the brokers and the target whether a replicat that reads topics could start.
import { BrokerError } from '../kafka/broker-error.js';
import { Cluster, EARLIEST } from '../kafka/cluster.js';
import type { ReplicatConfig, TopicInput } from '../params/config.js';
import { Coordinator } from '../sources/kafka/coordinator.js';
import { offsetGone } from '../sources/kafka/partition-reader.js';
import { planConsumer } from '../sources/kafka/plan.js';
import { partitionWriter } from '../sources/kafka/positions.js';
import { findTopics, matchesTopic, offsetAt, partitionsOf } from '../sources/kafka/topics.js';
import { checkSameInput, resumptionOf, rewindOf } from '../workers/topics/partition-start.js';
import type { HomeGroup } from './doctor-home.js';

/** It joins no consumer group, and fences no writer. */
export async function checkTopics(
  { findings, record, plan, isRunning }: HomeGroup,
  { name: group }: ReplicatConfig,
  input: TopicInput,
  signal: AbortSignal,
): Promise<undefined> {
  const settings = planConsumer(input, group);
  const checkpoint = record?.checkpoint;
  for (const note of settings.notes) findings.report('INFO', note);
  checkSameInput(group, settings.groupId, checkpoint);
  const cluster = new Cluster(settings);
  const facts = { group, input, checkpoint, coordinator: new Coordinator(cluster, settings.groupId) };
  const rewind = rewindOf(record?.registration.reposition);
  signal.addEventListener('abort', () => cluster.close());
  try {
    const topics = await findTopics(cluster, input.patterns);
    for (const pattern of input.patterns.filter(
      (each) => !topics.some(({ name }) => matchesTopic(each, name)),
    )) {
      const message = `No topic that ${group} may read matches ${pattern}.`;
      findings.add('WARNING', {
        code: 'TOPIC_MISSING',
        message,
        remedy: 'Create it, or correct SOURCETOPIC.',
      });
    }
    if (topics.length === 0) await plan?.inspect?.({ writerId: group, findings, signal });
    for (const partition of topics.flatMap(partitionsOf)) {
      const writerId = partitionWriter(settings.groupId, partition);
      const survey = await plan?.inspect?.({ writerId, findings, signal });
      // A running group may commit between the two questions.
      if (!survey || isRunning) continue;
      const position = await resumptionOf(partition, survey.position, rewind, facts);
      if (position && position.transaction < (await offsetAt(cluster, partition, EARLIEST)))
        throw offsetGone(partition, position.transaction, group);
    }
  } catch (error) {
    throw error instanceof BrokerError ? error.toFault() : error;
  } finally {
    cluster.close();
  }
}

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { holdsSecret } from '../../../src/cli/doctor-files.js';
import { maskFile } from '../../../src/params/secrets.js';
import { scratchDirectory, writeFiles } from '../../support/scratch.js';

test("a handler's login or key counts as a secret, unless it is a reference", () => {
  const home = scratchDirectory();
  for (const [line, isSecret] of [
    ['gg.handler.my-out.format.basic.auth.user.info=cdc:sesame', true],
    ['value.converter.bearer.auth.token = sesame', true],
    ['value.converter.schema.registry.url=https://cdc:sesame@127.0.0.1:8081', true],
    ['gg.eventhandler.s3.secretKey=sesame', true],
    ['gg.eventhandler.s3.sessionToken: sesame', true],
    ['gg.handler.es.apiKey=sesame', true],
    ['gg.handler.es.password=', false],
    ['gg.handler.out.includeTokens=true', false],
    ['value.converter.basic.auth.user.info=${env:LOGIN}', false],
    ['value.converter.basic.auth.credentials.source=USER_INFO', false],
  ]) {
    writeFiles(home, { 'k.props': `${line}\n` });
    assert.equal(holdsSecret(`${home}/k.props`), isSecret, line);
  }
});

test('a properties file is shown without its secrets, also those that are continued or commented out', () => {
  const text =
    'a.password = open sesame\r\n#a.secretKey=sesame\nssl.keystore.key=x\\\r\n  sesame\na.type=s3\n';
  assert.equal(
    maskFile('k.props', text),
    'a.password = ********\r\n#a.secretKey=********\nssl.keystore.key=********\na.type=s3\n',
  );
});

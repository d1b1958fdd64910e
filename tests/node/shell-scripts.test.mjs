// What runs a command, and when it fails.

import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { readdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { loopFile, project, runStep } from '../kit/index.mjs'

const shell = (run, more) => ({ action: 'shell', run, ...more })
const files = { 'test.sh': 'echo 1 failed; exit 3', 'lib.sh': 'true\ntrue\nfalse\n' }

test('a failing line or stage fails the step, and the error names it', async (t) => {
  for (const [run, place] of [
    ['true\nsh test.sh\ntouch after', '3 at line 2: sh test.sh'],
    ['sh test.sh | tail -50', '3 at line 1, in stage 1 of the pipeline: sh test.sh'],
    [
      'true\nyes |\n  sh test.sh {{v}} |\n  cat\ntouch after',
      '3 at line 3, in stage 2 of the pipeline: sh test.sh {{v}}',
    ],
    ['false | yes | head -1\ntouch after', '1 at line 1, in stage 1 of the pipeline: false'],
    ['{ false; touch after; } | cat', '1 at line 1, in stage 1 of the pipeline: { false; touch after; }'],
    ['f() {\n  false\n  touch after\n}\nf', '1 at line 2: false'],
    ['x=$(false; echo a)\ntouch after', '1 at line 1: x=$(false; echo a)'],
    ['true | true\n[[ a = b ]]\ntouch after', '1 at line 2: [[ a = b ]]'],
    ['exec >/dev/null 2>&1 3>&1\nfalse\ntouch after', '1 at line 2: false'],
    ['. ./lib.sh\ntouch after', '1 at line 3 of ./lib.sh'],
    ['#!/usr/bin/env bash\nfalse\ntouch after', '1 at line 2: false'],
    [
      '#!/bin/bash\nset -u\nmain() {\n  sh test.sh\n}\nif [[ $BASH_SOURCE == "$0" ]]; then\nmain\nfi',
      '3 at line 4: sh test.sh',
    ],
    ['echo $BASH_SOURCE\n. ./lib.sh', '1 at line 3 of ./lib.sh'],
    // No reader closed a pipe on it.
    ["sh -c 'exit 141'\ntouch after", "141 at line 1: sh -c 'exit 141'"],
  ]) {
    const p = await runStep(t, shell(run), { files, meta: { vars: { v: 'x' } } })
    assert.deepEqual(
      [p.code, p.error?.split('\n')[0], p.exists('after')],
      [1, `the command exited with code ${place}`, false],
    )
    assert.match(p.error, /"shell: sh"/)
  }
})

test('what a script expects to fail does not fail it, and nor does a closed pipe', async (t) => {
  for (const [run, output] of [
    ['yes | head -1', 'y'],
    ['x=$(yes | cat | head -1); y=`yes | head -1`; echo $x$y', 'yy'],
    ['if yes | grep -q y; then echo found; fi; ! yes | grep -q y || echo again', 'found\nagain'],
    ['set -euo pipefail; yes | head -1 && echo on', 'y\non'],
    ['false || true; [ -e none ] && echo no; echo end', 'end'],
    [`set +e; sh test.sh | cat; echo $? \${PIPESTATUS[@]}`, '1 failed\n3 3 0'],
    ['set +o pipefail; false | echo last', 'last'],
    [`set -u; echo "$(dirname "\${BASH_SOURCE[0]}")" '$BASH_SOURCE' | cat`, '. $BASH_SOURCE'],
    ['sleep 600 & jobs -p | xargs kill; echo ended', 'ended'],
    ['echo note > /dev/stderr; echo out >> /dev/stdout', 'out'],
  ]) {
    const p = await runStep(t, shell(run), { files })
    assert.deepEqual([p.error, p.output], [undefined, output], run)
  }
})

test('allowFailure keeps the output and the code of the part that failed', async (t) => {
  const steps = {
    test: shell('sh test.sh | tail -50\necho never', { allowFailure: true }),
    say: {
      action: 'set-variable',
      key: 'k',
      value: '{{steps.test.ok}} {{steps.test.exitCode}} <{{steps.test.stderr}}> {{test}}',
    },
  }
  const p = await project(t, { files: { ...files, 'a.loop': loopFile(steps) } })
  assert.equal((await p.cli('run', 'a.loop', '--json')).json.outputs.say, 'false 3 <> 1 failed')
})

test("bash runs the script as written: /bin/sh's echo, no .bashrc, and its own lines in errors", async (t) => {
  const run = String.raw`echo "a\nb"; echo -n c`
  const p = await runStep(t, shell(run), { files: { '~/.bashrc': 'echo from bashrc' } })
  assert.equal(p.output, execFileSync('/bin/sh', ['-c', run], { encoding: 'utf8' }))
  assert.equal((await runStep(t, shell(run, { shell: 'bash' }))).output, String.raw`a\nb${'\n'}c`)
  assert.match(
    (await runStep(t, shell('true\nno-such-program'))).error,
    /bash: line 2: no-such-program: command not found/,
  )
  assert.match((await runStep(t, shell('echo a | cat; fi'))).error, /line 1: `echo a \| cat; fi'$/)
})

test('the shell field and a #! line choose the interpreter', async (t) => {
  const gate = await runStep(t, shell('#!/bin/bash\nn={{n}}\nif [[ $n -gt 0 ]]; then exit 1; fi'), {
    meta: { vars: { n: 2 } },
  })
  assert.equal(gate.error, 'the command exited with code 1')

  const js = 'console.log(process.env.V, require("fs").readFileSync(0, "utf8"), process.execArgv)'
  const given = { env: { V: '{{v}}' }, stdin: 'in' }
  for (const [step, output] of [
    [shell('false\nfalse | echo {{v}}', { shell: 'sh' }), '$(x)'],
    [shell('#!/bin/sh\nfalse\necho {{v}}'), '$(x)'],
    [shell(js, { shell: 'node', ...given }), '$(x) in []'],
    [shell(`#!/usr/bin/env -S node --no-warnings\n${js}`, given), "$(x) in [ '--no-warnings' ]"],
    [shell('#!/usr/bin/awk -f\n{ print toupper($0) }', given), 'IN'],
  ]) {
    const p = await runStep(t, step, { meta: { vars: { v: '$(x)' } } })
    assert.deepEqual(
      [p.error, p.output, readdirSync(p.tmp).filter((name) => name.includes('worker'))],
      [undefined, output, []],
    )
  }
  assert.equal((await runStep(t, shell('#!/bin/sh -e\nfalse\ntrue'))).code, 1)
  assert.equal(
    (await runStep(t, shell('x', { shell: 'no-such' }))).error,
    "the command's interpreter, no-such, was not found",
  )
})

test('with no bash on PATH, /bin/sh still stops at a failing line', async (t) => {
  const p = await project(t, { files: { 'a.loop': loopFile({ a: shell('echo $0 | cat\nfalse\necho after') }) } })
  symlinkSync('/bin/cat', join(p.bin, 'cat'))
  p.env.PATH = p.bin
  assert.equal((await p.cli('run', 'a.loop', '--json')).json.error, 'the command exited with code 1: /bin/sh')
})

test('a value that bash would evaluate stops the step before it starts', async (t) => {
  const meta = { vars: { v: 'a[$(touch ran)]' } }
  for (const [step, error] of [
    [shell('echo $((N + 1))', { env: { N: '{{v}}' } }), /^the value of N is not a number/],
    [shell('n={{v}}; [[ $n -gt 0 ]]'), /^\{\{v\}\} is not a number/],
    [shell('f() { read "$1"; }; f {{v}}'), /^\{\{v\}\} holds a substitution.*"stdin"/],
  ]) {
    const p = await runStep(t, step, { meta })
    assert.match(p.error, error)
    assert.ok(!p.exists('ran'))
  }
})

test('a resume runs a step again when its interpreter changes', async (t) => {
  const file = (more) => loopFile({ a: shell('echo run >> runs', more), b: shell('false') })
  const p = await project(t, { files: { 'a.loop': file() } })
  await p.cli('run', 'a.loop')
  await p.cli('resume')
  assert.equal(p.read('runs'), 'run\n')
  p.write('a.loop', file({ shell: 'sh' }))
  await p.cli('resume')
  assert.equal(p.read('runs'), 'run\nrun\n')
})

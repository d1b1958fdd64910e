import assert from 'node:assert/strict'
import { test } from 'node:test'
import { layerProblems } from '../../xtask/layers.mjs'
import { project } from '../kit/index.mjs'

test('no import runs against the layers', () => assert.deepEqual(layerProblems(), []))

test('an import that does is found, however it is written', async (t) => {
  const files = {
    'src/plan/a.rs': 'use crate::{Json, syntax::{a, b}, run::Path};',
    'src/plan/b.rs': 'fn f() { crate::check::load() }',
    'src/plan/mod.rs': 'use super::wasm;\n/// See [`crate::run`].',
    'js-shims/fs/a.ts': "import {\n  a,\n} from '../run/a.js'\nimport type { B } from '../mock/b.js'",
    'js-shims/fs/b.ts': "await import('../../pkg-npm/api/a.js')",
    'pkg-npm/loose.ts': '',
  }
  const problems = layerProblems((await project(t, { files })).dir)
  assert.deepEqual(problems.map((it) => it.replace(/[,.] .*/, '')).sort(), [
    'js-shims/fs/a.ts imports from js-shims/run',
    'js-shims/fs/b.ts imports from pkg-npm/api',
    'pkg-npm/loose.ts is in no layer',
    'src/plan/a.rs imports from src/run',
    'src/plan/b.rs imports from src/check',
    'src/plan/mod.rs imports from src/wasm',
  ])
})

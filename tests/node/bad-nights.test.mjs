// Generated loops on real git repos, through failures, crashes and edits by hand. What is published is held against a
// model of what the repo should hold. NIGHTS sets how many there are, and FIRST_NIGHT the first seed.

import assert from 'node:assert/strict'
import { appendFileSync, existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { loopFile, project } from '../kit/index.mjs'
import { seeded } from '../kit/random.mjs'

const [FIRST, NIGHTS] = [Number(process.env.FIRST_NIGHT ?? 1), Number(process.env.NIGHTS ?? 12)]
const CRASH = fileURLToPath(new URL('../kit/crash.cjs', import.meta.url))
const CLI = fileURLToPath(new URL('../../pkg-npm/dist/cli.cjs', import.meta.url))
const COMMIT = 'git -c user.name=t -c user.email=t@example.com commit -q'
/** Prints the id of the tree that the current directory holds. */
const TREE =
  'export GIT_INDEX_FILE=$(mktemp -u) GIT_OBJECT_DIRECTORY=$(mktemp -d); git add -A; git write-tree --missing-ok'

/** A loop, the files that it starts from, and the files that it should publish. */
class Night {
  start = { '.gitignore': 'built\n' }
  expected = { ...this.start }
  /** The ids of the commands that must run to their end exactly once, but for crashes. */
  once = []
  eaches = []
  #ids = 0

  constructor(below) {
    this.below = below
    this.onSuccess = ['keep', 'merge', 'pr'][below(3)]
    const steps = Array.from({ length: 2 + below(3) }, () => this.#step(0, [''], true))
    steps.splice(below(steps.length + 1), 0, {
      name: 'check',
      action: 'shell',
      check: true,
      run: `(${TREE}) >> ~/checked`,
    })
    this.steps = [this.#write([''], true), ...steps]
  }

  get text() {
    const steps = Object.fromEntries(this.steps.map(({ name, ...step }) => [name, step]))
    return loopFile(steps, { worktree: true, onSuccess: this.onSuccess })
  }

  /** `places` are the suffixes of the items that the step runs for, and `lasts` says whose work is to be published. */
  #step(depth, places, lasts) {
    const kinds = ['write', 'flaky', 'skip', 'gate', 'while', 'each', 'each', 'each'].slice(0, depth < 2 ? 8 : 4)
    const kind = kinds[this.below(kinds.length)]
    if (kind === 'each') return this.#each(depth, places, lasts)
    const name = `s${++this.#ids}`
    if (kind === 'gate' && depth === 0) return { name, action: 'approve' }
    const write = this.#write(places, lasts, depth)
    if (kind === 'while')
      return { name, action: 'while', until: '_index == 1', maxIterations: 2, steps: [this.#repeated(write)] }
    // A skipped command keeps its changes.
    if (kind === 'skip') return { ...write, run: `${write.run}\nexit 1`, onError: 'skip' }
    if (kind !== 'flaky' || depth > 0) return write
    return { ...write, run: `test -e ~/${name} || { touch ~/${name}; exit 1; }\n${write.run}` }
  }

  #repeated(write) {
    this.once = this.once.filter((id) => id.split('-')[0] !== write.name)
    return write
  }

  /** It adds a file, changes another and deletes a third. Doing so twice changes nothing more. */
  #write(places, lasts, depth = 0) {
    const name = `s${++this.#ids}`
    const own = name + Array.from({ length: depth }, (_, at) => `-{{i${at}}}`).join('')
    for (const place of places) {
      const id = name + place
      Object.assign(this.start, { [`chängé ${id}`]: 'old\n', [`delete/${id}`]: `${id}\n` })
      const isKept = lasts === true || lasts(place)
      if (isKept) this.once.push(id)
      const files = isKept ? { [`add/${id}`]: `${id}\n` } : { [`delete/${id}`]: `${id}\n` }
      Object.assign(this.expected, files, { [`chängé ${id}`]: isKept ? 'new\n' : 'old\n' })
    }
    const run = `mkdir -p add; echo ${own} > add/${own}; echo new > "chängé ${own}"; rm -f delete/${own}; touch built; echo ${own} >> ~/ran`
    return { name, action: 'shell', check: false, run }
  }

  #each(depth, outer, lasts) {
    const items = ['a', 'b', 'c'].slice(0, 2 + this.below(2))
    const bad = this.below(2) ? items[this.below(items.length)] : undefined
    const places = outer.flatMap((place) => items.map((item) => `${place}-${item}`))
    const inner = (place) => place.split('-')[depth + 1] !== bad && (lasts === true || lasts(place))
    const steps = Array.from({ length: 1 + this.below(2) }, () => this.#step(depth + 1, places, inner))
    steps.push({ name: `s${++this.#ids}`, action: 'shell', run: `test {{i${depth}}} != ${bad}` })
    const each = { name: `s${++this.#ids}`, action: 'each', items, as: `i${depth}`, continueOnError: true, steps }
    this.eaches.push(
      Object.assign(each, { concurrency: 1 + this.below(3), commit: this.below(2) ? 'Do an item' : undefined }),
    )
    return each
  }
}

async function live(t, seed) {
  const below = seeded(seed)
  const night = new Night(below)
  const p = await project(t, { files: night.start })
  const sh = async (script) => {
    const { code, stdout, stderr } = await p.exec('sh', ['-ec', script])
    assert.equal(code, 0, `${script}\n${stderr}`)
    return stdout.trim()
  }
  p.write(join(p.bin, 'gh'), '#!/bin/sh\necho https://git.example/pull/1')
  await sh(`git init -qb main; git add .; ${COMMIT} -m start; git init -q --bare ../remote.git
    git remote add origin ../remote.git; git push -q origin main; echo mine > untracked
    echo stashed >> .gitignore; git -c user.name=t -c user.email=t@example.com stash -q`)
  const file = p.path('~/night.loop')
  const folder = p.path('~/.loopdeloop/worktrees')
  const worktrees = () => (existsSync(folder) ? readdirSync(folder) : []).filter((name) => !name.endsWith('.trash'))

  const story = []
  let [crashes, log, command] = [0, undefined, ['run', file]]
  for (let attempt = 0; log?.status !== 'completed'; attempt++) {
    assert.ok(attempt < 40, `it never ends: ${log?.error}\n${story.join('\n')}`)
    writeFileSync(file, night.text)
    const crashAt = crashes < 4 && below(4) > 0 ? 2 + below([10, 40, 160][below(3)]) : 0
    const ended = await p.exec('env', [`CRASH_AT=${crashAt}`, 'node', '--require', CRASH, CLI, ...command, '--json'])
    const hasCrashed = ended.signal === 'SIGKILL'
    assert.ok(hasCrashed || ended.stdout, `${ended.stderr}\n${story.join('\n')}`)
    log = hasCrashed ? undefined : ended.json
    story.push(hasCrashed ? `killed at ${crashAt}` : `${log.status} ${log.error ?? ''}`)
    assert.match(log?.error ?? 'exited with code 1', /exited with code 1/, story.join('\n'))
    if (log?.status === 'completed') break
    crashes += hasCrashed
    const hasBegun = (await p.cli('runs', '--json')).json.some(({ loop }) => loop)
    command = log?.status === 'suspended' ? ['approve'] : hasBegun ? ['resume'] : ['run', file]

    const mishap = below(8)
    const isPublished = (await sh('git log --oneline main')).includes('Add the work')
    if (mishap === 0 && log?.worktree) {
      // The next attempt sees this before anything else can happen to the worktree.
      writeFileSync(join(log.worktree.path, `hand-${attempt}`), 'by hand\n')
      Object.assign(night, { hasUnseenEdit: true }).expected[`hand-${attempt}`] = 'by hand\n'
      story.push('edited by hand')
    } else if (mishap === 1 && !isPublished) {
      await sh(`echo moved > base-${attempt}; git add base-${attempt}; ${COMMIT} -m moved`)
      night.moved = [...(night.moved ?? []), `base-${attempt}`]
      story.push('the base moved')
    } else if (mishap <= 3 && night.eaches.length > 0) {
      const each = night.eaches[below(night.eaches.length)]
      each.concurrency = 1 + below(3)
      story.push(`${each.name} has concurrency ${each.concurrency}`)
    } else if (mishap === 4 && worktrees().length > 0 && !night.hasUnseenEdit) {
      const name = worktrees().sort()[below(worktrees().length)]
      rmSync(join(folder, name), { recursive: true, force: true, maxRetries: 5 })
      story.push(`deleted ${name}`)
    }
    appendFileSync(p.path('~/ran'), '')
  }

  const told = `${night.text}\n${story.join('\n')}`
  const { branch } = log.worktree
  const published = { keep: branch, merge: 'main', pr: `origin/${branch}` }[night.onSuccess]
  await sh(`mkdir ~/published; git archive ${published} | tar -x -C ~/published`)
  const names = readdirSync(p.path('~/published'), { recursive: true }).filter(
    (name) => !['add', 'delete'].includes(name),
  )
  const isMoved = (name) => name.startsWith('base-')
  const files = Object.fromEntries(
    names.filter((name) => !isMoved(name)).map((name) => [name, p.read(`~/published/${name}`)]),
  )
  // 1. All the work that succeeded, and nothing from a failed item.
  assert.deepEqual(files, night.expected, told)
  // 2. A tree on which the check passed. The base may have moved again after the merge.
  const trees = await sh(
    `git log --format=%T ${published} ${night.onSuccess === 'merge' ? '--invert-grep --grep=^moved$' : ''} -1`,
  )
  assert.ok(p.read('~/checked').includes(trees), `the check never saw ${trees}\n${told}`)
  // 5. The user's own things.
  assert.deepEqual(
    [await sh('git status --porcelain'), await sh('git stash list | wc -l')],
    ['?? untracked', '1'],
    told,
  )
  if (night.onSuccess !== 'merge')
    assert.match(await sh('git log --format=%s main | sort -u'), /^(moved\n)?start$/, told)
  assert.deepEqual((await sh('git ls-files "base-*"')).split('\n').filter(Boolean), (night.moved ?? []).sort(), told)
  // Each crash repeats at most the commands that were running, of which there are at most nine.
  const ran = p.read('~/ran').split('\n')
  const repeats = night.once.reduce((sum, id) => sum + ran.filter((it) => it === id).length - 1, 0)
  assert.ok(repeats <= crashes * 9, `${repeats} repeats\n${told}`)
  assert.deepEqual(
    worktrees().filter((name) => !name.endsWith('.files')),
    [],
    told,
  )
}

for (let seed = FIRST; seed < FIRST + NIGHTS; seed++) test(`night ${seed}`, (t) => live(t, seed))

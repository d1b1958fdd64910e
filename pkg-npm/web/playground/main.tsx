// The playground: which sheet is open, and how sheets come and go.

import { render, type VNode } from 'preact'
import { useEffect, useRef, useState } from 'preact/hooks'
import { errorMessage } from '../../../js-shims/util/values.js'
import { Button } from '../shared/controls.js'
import { type Draft, hasUnsaved, listDrafts, saveDraft } from './drafts.js'
import { maskSheet, REMOVED } from './mask-snippet.js'
import { OpenDialog, templates } from './open-dialog.js'
import { fromFragment, SHARE_PREFIX, type Sheet, toFragment } from './share.js'
import { Workspace } from './workspace.js'

interface Opened {
  /** A new one gets a new editor, with no undo into the last. */
  id: number
  sheet: Sheet
  /** Missing until a template or a link is edited. */
  draft?: Draft | undefined
}

const setFragment = (fragment: string): void =>
  history.replaceState(null, '', location.pathname + location.search + fragment)

function download({ path, text }: Sheet): void {
  const href = URL.createObjectURL(new Blob([text]))
  Object.assign(document.createElement('a'), { href, download: path.replace(/^.*[\\/]/, '') }).click()
  URL.revokeObjectURL(href)
}

function Playground(): VNode {
  const [opened, setOpened] = useState<Opened>()
  const [choosing, setChoosing] = useState(false)
  const [notice, setNotice] = useState('')
  // Two edits can come before one render.
  const latest = useRef<Opened | undefined>(undefined)

  function show(next: Opened): void {
    latest.current = next
    setOpened(next)
  }

  function open(sheet: Sheet, draft?: Draft): void {
    // The editor has only \n, and the engine's offsets must agree with it.
    const text = sheet.text.replaceAll(/\r\n?/g, '\n')
    setNotice(latest.current?.draft && !draft ? 'Your draft is kept under Open.' : '')
    show({ id: (latest.current?.id ?? 0) + 1, sheet: { ...sheet, text }, draft })
  }

  function change(changed: Partial<Sheet>): void {
    const { id, sheet, draft } = latest.current as Opened
    const next = { ...sheet, ...changed }
    show({ id, sheet: next, draft: saveDraft(next, draft) })
    // The link is now out of date, and a reload should bring back the draft.
    if (location.hash) setFragment('')
    setNotice(hasUnsaved() ? 'This browser would not store your draft. Download it before you leave.' : '')
  }

  async function load(): Promise<void> {
    const [draft] = listDrafts()
    const usual = (): void => void (latest.current || open(draft?.sheet ?? (templates[0] as Sheet), draft))
    if (!location.hash.startsWith(SHARE_PREFIX)) return usual()
    try {
      open(await fromFragment(location.hash))
      if (draft) setNotice('Your draft is kept under Open.')
    } catch (error) {
      usual()
      setNotice(`The link could not be opened: ${errorMessage(error)}.`)
    }
  }

  useEffect(() => {
    window.onhashchange = load
    window.onbeforeunload = (event) => void (hasUnsaved() && event.preventDefault())
    void load()
  }, [])

  async function copy(what: string, text: string): Promise<void> {
    try {
      await navigator.clipboard.writeText(text)
      setNotice(`${what} is copied.`)
    } catch {
      // A page that is served over plain HTTP has no clipboard.
      prompt(`${what}, to copy:`, text)
    }
  }

  async function share(sheet: Sheet): Promise<void> {
    try {
      const masked = maskSheet(sheet)
      const note = JSON.stringify(masked).includes(REMOVED) ? ' but not their secrets' : ''
      setFragment(await toFragment(masked))
      await copy(`The link, which holds the loop, its mocks and its vars${note},`, location.href)
    } catch (error) {
      setNotice(`This cannot be shared: ${errorMessage(error)}.`)
    }
  }

  return (
    <>
      <header>
        <h1>
          <b>loop-sdk</b> <span class="muted">playground</span>
        </h1>
        <p class="notice" role="alert">
          {notice}
        </p>
        <div class="actions">
          <Button onClick={() => setChoosing(true)}>Open</Button>
          <Button onClick={() => opened && download(opened.sheet)}>Download</Button>
          <Button onClick={() => opened && share(opened.sheet)}>Share</Button>
        </div>
      </header>
      {opened && <Workspace key={opened.id} sheet={opened.sheet} onChange={change} onCopy={copy} />}
      {choosing && (
        <OpenDialog
          onOpen={(sheet, draft) => {
            setFragment('')
            open(sheet, draft)
          }}
          onClose={() => setChoosing(false)}
        />
      )}
    </>
  )
}

render(<Playground />, document.body)

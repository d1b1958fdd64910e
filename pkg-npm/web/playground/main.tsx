// The playground: which snippet is open, and how snippets come and go.

import { render, type VNode } from 'preact'
import { useEffect, useRef, useState } from 'preact/hooks'
import { errorMessage } from '../../../js-shims/util/values.js'
import { Button } from '../shared/controls.js'
import { hasUnsaved, listDrafts, type SavedDraft, saveDraft } from './drafts.js'
import { maskSnippet, REMOVED } from './mask-snippet.js'
import { OpenDialog, templates } from './open-dialog.js'
import { fromFragment, SHARE_PREFIX, type Snippet, toFragment } from './share.js'
import { Workspace } from './workspace.js'

interface OpenSnippet {
  /** A new one gets a new editor, with no undo into the last. */
  id: number
  snippet: Snippet
  /** Missing until a template or a link is edited. */
  draft?: SavedDraft | undefined
}

const setFragment = (fragment: string): void =>
  history.replaceState(null, '', location.pathname + location.search + fragment)

function download({ path, text }: Snippet): void {
  const href = URL.createObjectURL(new Blob([text]))
  Object.assign(document.createElement('a'), { href, download: path.replace(/^.*[\\/]/, '') }).click()
  URL.revokeObjectURL(href)
}

function Playground(): VNode {
  const [opened, setOpened] = useState<OpenSnippet>()
  const [choosing, setChoosing] = useState(false)
  const [notice, setNotice] = useState('')
  // Two edits can come before one render.
  const latest = useRef<OpenSnippet | undefined>(undefined)

  function show(next: OpenSnippet): void {
    latest.current = next
    setOpened(next)
  }

  function open(snippet: Snippet, draft?: SavedDraft): void {
    // The editor has only \n, and the engine's offsets must agree with it.
    const text = snippet.text.replaceAll(/\r\n?/g, '\n')
    setNotice(latest.current?.draft && !draft ? 'Your draft is kept under Open.' : '')
    show({ id: (latest.current?.id ?? 0) + 1, snippet: { ...snippet, text }, draft })
  }

  function change(changed: Partial<Snippet>): void {
    const { id, snippet, draft } = latest.current as OpenSnippet
    const next = { ...snippet, ...changed }
    show({ id, snippet: next, draft: saveDraft(next, draft) })
    // The link is now out of date, and a reload should bring back the draft.
    if (location.hash) setFragment('')
    setNotice(hasUnsaved() ? 'This browser would not store your draft. Download it before you leave.' : '')
  }

  async function load(): Promise<void> {
    const [draft] = listDrafts()
    const usual = (): void => void (latest.current || open(draft?.snippet ?? (templates[0] as Snippet), draft))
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

  async function share(snippet: Snippet): Promise<void> {
    try {
      const masked = maskSnippet(snippet)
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
          <Button onClick={() => opened && download(opened.snippet)}>Download</Button>
          <Button onClick={() => opened && share(opened.snippet)}>Share</Button>
        </div>
      </header>
      {opened && <Workspace key={opened.id} snippet={opened.snippet} onChange={change} onCopy={copy} />}
      {choosing && (
        <OpenDialog
          onOpen={(snippet, draft) => {
            setFragment('')
            open(snippet, draft)
          }}
          onClose={() => setChoosing(false)}
        />
      )}
    </>
  )
}

render(<Playground />, document.body)

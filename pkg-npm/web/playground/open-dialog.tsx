import type { VNode } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { Button } from '../shared/controls.js'
import { deleteDraft, listDrafts, type SavedDraft } from './drafts.js'
import type { Snippet } from './share.js'

/** The build reads them from pkg-npm/templates. */
declare const TEMPLATES: (Snippet & { summary: string })[]

export const templates = TEMPLATES

interface OpenDialogProps {
  onOpen(snippet: Snippet, draft?: SavedDraft): void
  onClose(): void
}

export function OpenDialog({ onOpen, onClose }: OpenDialogProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null)
  const [drafts, setDrafts] = useState(listDrafts)
  useLayoutEffect(() => dialog.current?.showModal(), [])

  const choice = (snippet: Snippet, note: string, draft?: SavedDraft): VNode => (
    <button
      type="button"
      class="row"
      onClick={() => {
        dialog.current?.close()
        onOpen(snippet, draft)
      }}
    >
      <b>{snippet.path}</b> <span class="muted">{note}</span>
    </button>
  )

  function remove(draft: SavedDraft): void {
    if (!confirm(`Delete this draft of ${draft.snippet.path}?`)) return
    deleteDraft(draft)
    setDrafts(listDrafts())
    dialog.current?.querySelector('button')?.focus()
  }

  return (
    <dialog ref={dialog} class="pane" aria-label="Open" onClose={onClose}>
      <div class="pane-bar">
        <h2>Open</h2>
        <Button kind="small" onClick={() => dialog.current?.close()}>
          Close
        </Button>
      </div>
      <div class="pane-body">
        <h3>Templates</h3>
        <ul class="plain">
          {templates.map(({ summary, ...snippet }) => (
            <li key={snippet.path}>{choice(snippet, summary)}</li>
          ))}
        </ul>
        <h3>Your drafts</h3>
        {drafts.length === 0 && <p class="empty">What you edit is kept here, in this browser.</p>}
        <ul class="plain">
          {drafts.map((draft) => {
            const when = new Date(draft.savedAt).toLocaleString()
            return (
              <li key={draft.key}>
                {choice(draft.snippet, `Edited ${when}`, draft)}
                <Button kind="small" label={`Delete the draft of ${when}`} onClick={() => remove(draft)}>
                  Delete
                </Button>
              </li>
            )
          })}
        </ul>
      </div>
    </dialog>
  )
}

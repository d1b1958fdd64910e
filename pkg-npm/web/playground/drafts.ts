// The user's work, in localStorage. Each draft has a key of its own, so opening one thing never overwrites another.

import { isSnippet, type Snippet } from './share.js'

export interface SavedDraft {
  key: string
  savedAt: number
  snippet: Snippet
}

const PREFIX = 'loop-sdk:draft:'

/** Drafts that the browser refused to store. They last as long as the page. */
const unsaved = new Map<string, SavedDraft>()

export const hasUnsaved = (): boolean => unsaved.size > 0

/** Users' browsers hold the snippet under the name `sheet`. */
function read(key: string): SavedDraft | undefined {
  try {
    const { savedAt, sheet: snippet } = JSON.parse(localStorage.getItem(key) ?? '')
    return typeof savedAt === 'number' && isSnippet(snippet) ? { key, savedAt, snippet } : undefined
  } catch {
    return undefined
  }
}

function storedKeys(): string[] {
  try {
    return Object.keys(localStorage).filter((key) => key.startsWith(PREFIX))
  } catch {
    // The user has turned storage off.
    return []
  }
}

/** The latest first. */
export function listDrafts(): SavedDraft[] {
  const keys = new Set([...storedKeys(), ...unsaved.keys()])
  return [...keys].flatMap((key) => unsaved.get(key) ?? read(key) ?? []).sort((a, b) => b.savedAt - a.savedAt)
}

/** Replaces `previous`, unless another tab has changed that since. Then both are kept. */
export function saveDraft(snippet: Snippet, previous?: SavedDraft): SavedDraft {
  const savedAt = Date.now()
  const ours = previous && (unsaved.get(previous.key) ?? read(previous.key))?.savedAt === previous.savedAt
  const key = ours ? previous.key : `${PREFIX}${savedAt}-${Math.random().toString(36).slice(2)}`
  const draft = { key, savedAt, snippet }
  try {
    localStorage.setItem(key, JSON.stringify({ savedAt, sheet: snippet }))
    unsaved.delete(key)
  } catch {
    unsaved.set(key, draft)
  }
  return draft
}

export function deleteDraft({ key }: SavedDraft): void {
  unsaved.delete(key)
  if (read(key)) localStorage.removeItem(key)
}

// The user's work, in localStorage. Each draft has a key of its own, so opening one thing never overwrites another.

import { isSheet, type Sheet } from './share.js'

export interface Draft {
  key: string
  savedAt: number
  sheet: Sheet
}

const PREFIX = 'loop-sdk:draft:'

/** Drafts that the browser refused to store. They last as long as the page. */
const unsaved = new Map<string, Draft>()

export const hasUnsaved = (): boolean => unsaved.size > 0

function read(key: string): Draft | undefined {
  try {
    const { savedAt, sheet } = JSON.parse(localStorage.getItem(key) ?? '')
    return typeof savedAt === 'number' && isSheet(sheet) ? { key, savedAt, sheet } : undefined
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
export function listDrafts(): Draft[] {
  const keys = new Set([...storedKeys(), ...unsaved.keys()])
  return [...keys].flatMap((key) => unsaved.get(key) ?? read(key) ?? []).sort((a, b) => b.savedAt - a.savedAt)
}

/** Replaces `previous`, unless another tab has changed that since. Then both are kept. */
export function saveDraft(sheet: Sheet, previous?: Draft): Draft {
  const savedAt = Date.now()
  const ours = previous && (unsaved.get(previous.key) ?? read(previous.key))?.savedAt === previous.savedAt
  const key = ours ? previous.key : `${PREFIX}${savedAt}-${Math.random().toString(36).slice(2)}`
  const draft = { key, savedAt, sheet }
  try {
    localStorage.setItem(key, JSON.stringify({ savedAt, sheet }))
    unsaved.delete(key)
  } catch {
    unsaved.set(key, draft)
  }
  return draft
}

export function deleteDraft({ key }: Draft): void {
  unsaved.delete(key)
  if (read(key)) localStorage.removeItem(key)
}

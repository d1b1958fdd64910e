// The fragment, which names the view or brings a token.

const KEY = 'loop-sdk-token'

export const loopLink = (id: string): string => `#/loops/${id}`
export const runLink = (id: string): string => `#/runs/${id}`

export function keepToken(token: string): void {
  try {
    sessionStorage.setItem(KEY, token)
  } catch {
    // With storage turned off, a reload asks for it again.
  }
}

export function keptToken(): string {
  try {
    return sessionStorage.getItem(KEY) ?? ''
  } catch {
    return ''
  }
}

/** If the fragment has a token, this puts `view` in its place, in the tab's history too. */
export function takeToken(view: string): string | undefined {
  const token = /^#token=(.*)/.exec(location.hash)?.[1]
  if (token !== undefined) history.replaceState(null, '', location.pathname + location.search + view)
  return token
}

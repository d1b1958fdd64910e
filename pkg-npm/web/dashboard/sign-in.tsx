import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { Heading } from './parts.js'

export function SignIn({ wasRefused, onToken }: { wasRefused: boolean; onToken(token: string): void }): VNode {
  const [text, setText] = useState('')
  return (
    <form
      class="pane sign-in"
      onSubmit={(event) => {
        event.preventDefault()
        onToken(text.replace(/^.*#token=/, '').trim())
      }}
    >
      <Heading title="This server needs a token" />
      <p class="muted">
        Paste the link that <code>loop-sdk serve</code> printed, or a token from <code>loop-sdk token create</code>. It
        is kept for this tab only.
      </p>
      {wasRefused && (
        <p class="failure" role="alert">
          The token is unknown or revoked. A link's token lasts only until its server stops.
        </p>
      )}
      <div class="actions">
        <input
          type="password"
          aria-label="Token"
          placeholder="Token or link"
          autocomplete="off"
          required
          onInput={({ currentTarget }) => setText(currentTarget.value)}
        />
        <button type="submit" class="button primary">
          Connect
        </button>
      </div>
    </form>
  )
}

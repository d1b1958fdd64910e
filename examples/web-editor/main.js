// A loop editor. To try it, copy this folder, then run `npm install` and `npx vite` in it.

import { defaultKeymap, history, historyKeymap } from '@codemirror/commands'
import { foldGutter } from '@codemirror/language'
import { lintKeymap } from '@codemirror/lint'
import { EditorView, keymap, lineNumbers } from '@codemirror/view'
import { runMock } from 'loop-sdk/browser'
import { loop } from 'loop-sdk/codemirror'

const doc = `---
name: owls
---

## fact
action: claudeCli
tools: [WebSearch]
prompt: Tell me one thing about owls.
`

const view = new EditorView({
  parent: document.body,
  doc,
  extensions: [
    loop(),
    lineNumbers(),
    foldGutter(),
    history(),
    keymap.of([...defaultKeymap, ...historyKeymap, ...lintKeymap]),
  ],
})

const button = Object.assign(document.createElement('button'), { textContent: 'Run with mocks' })
const result = document.createElement('output')
result.style = 'display: block; white-space: pre-wrap'
document.body.append(button, result)

button.onclick = async () => {
  const lines = []
  try {
    const { status, error } = await runMock(view.state.doc.toString(), {
      mocks: { fact: 'Owls hunt at night.' },
      onEvent: (name, data) => name === 'log' && lines.push(data.message),
    })
    lines.push(error ?? status)
  } catch (error) {
    lines.push(error.message)
  }
  result.textContent = lines.join('\n')
}

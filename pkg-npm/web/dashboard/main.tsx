// The dashboard: the token, the connection, and which view is shown.

import { render, type VNode } from 'preact'
import { useEffect, useMemo, useState } from 'preact/hooks'
import { Badge, Button } from '../shared/controls.js'
import { keepToken, keptToken, takeToken } from './address.js'
import { Approvals } from './approvals.js'
import { Connected, Connection, type ConnectionStatus } from './connection.js'
import { Costs } from './costs.js'
import { History } from './history.js'
import { useLive } from './live.js'
import { LoopPage, Loops } from './loops.js'
import { Heading, Pending } from './parts.js'
import { RunPage } from './run.js'
import { SignIn } from './sign-in.js'
import { allApprovals, allLoops } from './sources.js'

function View({ view }: { view: string }): VNode {
  const [loops, { data: approvals }] = [useLive(allLoops), useLive(allApprovals)]
  const [, section, id] = view.split('/')
  if (section === 'runs' && id) return <RunPage key={id} id={id} />
  if (section === 'loops' && id) {
    const loop = loops.data?.find((it) => it.id === id)
    if (loop) return <LoopPage key={id} loop={loop} />
    return loops.data ? (
      <p class="empty">There is no such loop. If it was deleted, History still has its runs.</p>
    ) : (
      <Pending live={loops} />
    )
  }
  const isHistory = section === 'history'
  return (
    <>
      <Heading key={section} title={isHistory ? 'History' : 'Loops'} />
      <Approvals approvals={approvals} />
      {isHistory ? <Costs /> : <Pending live={loops} />}
      {isHistory ? <History /> : loops.data && <Loops loops={loops.data} />}
    </>
  )
}

function Dashboard(): VNode {
  // An object, so that the same token can be tried again.
  const [given, give] = useState(() => ({ token: takeToken('') ?? keptToken() }))
  const [view, setView] = useState(location.hash)
  const [status, onStatus] = useState<ConnectionStatus>('connecting')
  const [refusal, onRefusal] = useState('')
  const connection = useMemo(() => new Connection(given.token, { onStatus, onRefusal }), [given])

  useEffect(() => {
    keepToken(given.token)
    onStatus(given.token ? 'connecting' : 'unauthorized')
    // A browser has six connections to a server for all its tabs, so a hidden one gives its own back.
    document.onvisibilitychange = () => void (document.hidden || !given.token ? connection.close() : connection.open())
    if (given.token && !document.hidden) void connection.open()
    return () => connection.close()
  }, [connection])

  window.onhashchange = () => {
    const token = takeToken(view)
    if (token !== undefined) give({ token })
    setView(location.hash)
    onRefusal('')
    scrollTo(0, 0)
  }

  const isOut = status === 'unauthorized'
  const link = (href: string, name: string): VNode => (
    <a href={href} aria-current={href === (view || '#/') && 'page'}>
      {name}
    </a>
  )
  return (
    <Connected.Provider value={connection}>
      <header>
        <h1>
          <b>loop-sdk</b>
        </h1>
        {!isOut && (
          <>
            <nav>
              {link('#/', 'Loops')}
              {link('#/history', 'History')}
            </nav>
            <Badge tone={({ live: 'good', unreachable: 'bad', connecting: 'muted' } as const)[status]}>{status}</Badge>
          </>
        )}
      </header>
      <main class={status}>
        {status === 'unreachable' && (
          <p class="failure" role="alert">
            <b>The server is unreachable,</b> so this may be out of date. Is <code>loop-sdk serve</code> running? Trying
            again…
          </p>
        )}
        {isOut ? <SignIn wasRefused={given.token !== ''} onToken={(token) => give({ token })} /> : <View view={view} />}
      </main>
      {refusal && (
        <div class="pane refusal" role="alert">
          <pre>{refusal}</pre>
          <Button kind="small" onClick={() => onRefusal('')}>
            Dismiss
          </Button>
        </div>
      )}
    </Connected.Provider>
  )
}

render(<Dashboard />, document.body)

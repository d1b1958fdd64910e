import type { ComponentChildren, VNode } from 'preact'
import { useId } from 'preact/hooks'

interface ButtonProps {
  kind?: 'primary' | 'small'
  disabled?: boolean
  busy?: boolean
  /** Its accessible name, where its text is not enough. */
  label?: string
  onClick(event: MouseEvent): void
  children: ComponentChildren
}

export function Button({ kind, label, busy, ...rest }: ButtonProps): VNode {
  return <button type="button" class={`button ${kind ?? ''}`} aria-label={label} aria-busy={busy} {...rest} />
}

export type Tone = 'muted' | 'accent' | 'good' | 'warn' | 'bad'

export function Badge({ tone = 'muted', children }: { tone?: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>
}

interface TabsProps<Name extends string> {
  label: string
  /** Each tab's name, and its panel. */
  panels: Record<Name, ComponentChildren>
  selected: Name
  onSelect(name: NoInfer<Name>): void
  /** Shown at the far end of the bar. */
  children?: ComponentChildren
}

/** A pane with tabs, which the arrow keys, Home and End move between. */
export function Tabs<Name extends string>({ label, panels, selected, onSelect, children }: TabsProps<Name>): VNode {
  const id = useId()
  const names = Object.keys(panels) as Name[]
  const at = names.indexOf(selected)

  function move(event: KeyboardEvent): void {
    const step = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key]
    if (step === undefined) return
    event.preventDefault()
    const next = (step + names.length) % names.length
    onSelect(names[next] as Name)
    document.getElementById(`${id}-${next}`)?.focus()
  }

  return (
    <section class="pane" aria-label={label}>
      <div class="pane-bar">
        <div class="tabs" role="tablist" aria-label={label} onKeyDown={move}>
          {names.map((name, index) => (
            <button
              key={name}
              type="button"
              role="tab"
              id={`${id}-${index}`}
              aria-selected={index === at}
              aria-controls={id}
              tabIndex={index === at ? 0 : -1}
              onClick={() => onSelect(name)}
            >
              {name}
            </button>
          ))}
        </div>
        {children}
      </div>
      <div key={selected} class="pane-body" role="tabpanel" id={id} aria-labelledby={`${id}-${at}`}>
        {panels[selected]}
      </div>
    </section>
  )
}
